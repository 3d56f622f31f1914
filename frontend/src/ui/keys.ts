/** What the reading room, the queue and the annotator's desk agree on about keys. */

export const ZOOM_STEP = 1.5;
export const PAN_SCREEN_PX = 80;
export const NUDGE_SCREEN_PX = 6;

/** Such as "u", "+", "shift+enter" or "ctrl+z". */
export function keyName(event: KeyboardEvent): string {
  // On a Greek or Cyrillic layout, letters go by their place on the keyboard.
  const foreignLetter = /^\p{L}$/u.test(event.key) && !/[a-z]/i.test(event.key);
  const key = (foreignLetter ? event.code.replace("Key", "") : event.key).toLowerCase();
  // Shift is part of typing "?" or "+", and of the digits on some layouts.
  const shift = event.shiftKey && /^[a-z]/.test(key) ? "shift+" : "";
  return `${event.altKey ? "alt+" : ""}${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${shift}${key}`;
}
