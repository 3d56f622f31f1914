/** Binds each button and key to what it does. */

import { byId } from "../ui/dom";
import { keyName, NUDGE_SCREEN_PX, PAN_SCREEN_PX, ZOOM_STEP } from "../ui/keys";
import type { Room } from "./room";

interface Control {
  button?: string;
  keys?: string[];
  /** Goes on acting while its key is held. */
  repeats?: boolean;
  /** Works while the tissue is covered. */
  always?: boolean;
  run: () => void;
}

function controlsOf(room: Room): Control[] {
  const { desk, dialogs } = room;
  const { viewer, overview } = desk;
  const zoom = (factor: number) => () => viewer.glideTo(viewer.goal.zoomed(factor));
  const toggleOverview = () => {
    overview.wanted = !overview.wanted;
    byId("overview-switch").setAttribute("aria-pressed", String(overview.wanted));
    desk.paint();
  };
  const arrows = { left: [-1, 0], right: [1, 0], up: [0, -1], down: [0, 1] } as const;
  return [
    // Next cannot be undone, so it takes two keys, and neither lies beside the mark key.
    { button: "next", keys: ["shift+enter"], always: true, run: () => room.next() },
    { button: "undo", keys: ["u", "ctrl+z"], run: () => desk.undo() },
    { button: "flag", keys: ["f"], run: () => desk.editable?.canFlag && dialogs.openFlag() },
    { button: "help", keys: ["?", "h"], always: true, run: () => dialogs.openHelp() },
    { button: "pause", run: () => room.setPaused(true) },
    { keys: ["p"], always: true, run: () => room.togglePause() },
    { button: "zoom-in", keys: ["+", "="], repeats: true, run: zoom(ZOOM_STEP) },
    { button: "zoom-out", keys: ["-"], repeats: true, run: zoom(1 / ZOOM_STEP) },
    { button: "zoom-fit", keys: ["0"], run: () => viewer.glideTo(viewer.goal.fitted) },
    { button: "overview-switch", keys: ["o"], run: toggleOverview },
    { keys: ["m"], run: () => desk.markByKey() },
    { button: "feedback-next", keys: ["j"], run: () => desk.stepThroughMarks(1) },
    { keys: ["shift+j"], run: () => desk.stepThroughMarks(-1) },
    { button: "ai-switch", keys: ["a"], run: () => desk.edit((it) => it.setAi(!it.aiOn)) },
    { button: "box-next", keys: ["b"], run: () => desk.stepThroughBoxes(1) },
    { button: "box-previous", keys: ["shift+b"], run: () => desk.stepThroughBoxes(-1) },
    { keys: ["e"], run: () => desk.toggleCardByKey() },
    { button: "card-close", keys: ["escape"], run: () => desk.closePanels() },
    { keys: ["s"], run: () => desk.edit((it) => it.setLevel(it.level + 1)) },
    { keys: ["shift+s"], run: () => desk.edit((it) => it.setLevel(it.level - 1)) },
    // Within one study a digit has one meaning, so that a rating never moves the slider.
    ...[1, 2, 3, 4, 5].map((digit) => ({
      keys: [String(digit)],
      run: () =>
        desk.editable?.part.confidence
          ? desk.rate(digit, "key")
          : desk.edit((reading) => reading.setLevel(digit)),
    })),
    ...Object.entries(arrows).flatMap(([name, [x, y]]) =>
      Object.entries({ "": PAN_SCREEN_PX, "shift+": NUDGE_SCREEN_PX }).map(([shift, step]) => ({
        keys: [`${shift}arrow${name}`],
        repeats: true,
        run: () => desk.panByKey(x * step, y * step),
      })),
    ),
  ];
}

export function bindControls(room: Room): void {
  const controls = controlsOf(room);
  const use = (control: Control) => {
    if (control.always || room.live) control.run();
  };
  // After a click the keys belong to the tissue again, so that a stray Enter presses nothing.
  const returnFocus = () => document.querySelector("dialog[open]") ?? byId("tissue").focus();

  for (const control of controls) {
    if (!control.button) continue;
    byId(control.button).addEventListener("click", (event) => {
      if (event.detail > 1 && control.button === "next") return;
      if (event.detail > 0) returnFocus();
      use(control);
    });
  }

  const slider = byId<HTMLInputElement>("level");
  slider.addEventListener("input", () => {
    const level = slider.valueAsNumber;
    room.desk.edit((reading) => reading.setLevel(level));
  });
  slider.addEventListener("pointerup", returnFocus);

  document.addEventListener("keydown", (event) => {
    const key = keyName(event);
    // A held Enter would press the focused button again and again.
    if (event.repeat && event.key === "Enter") event.preventDefault();
    if (document.querySelector("dialog[open]")) return;
    // Sliders, and a card that scrolls, have their own use for the arrows.
    if (key.includes("arrow") && document.activeElement?.matches("input, #card, #card *")) return;
    const control = controls.find(({ keys }) => keys?.includes(key));
    if (!control) return;
    event.preventDefault();
    if (control.repeats || !event.repeat) use(control);
  });
}
