const MAX_SCREEN_LENGTH = 140;

/** The longest bar of 1, 2 or 5 times a power of ten that fits. */
export function scaleBar(umPerScreenPx: number): { screenLength: number; label: string } {
  const longestUm = MAX_SCREEN_LENGTH * umPerScreenPx;
  const decade = 10 ** Math.floor(Math.log10(longestUm));
  const um = decade * ([5, 2].find((step) => step * decade <= longestUm) ?? 1);
  const label = um >= 1000 ? `${um / 1000} mm` : `${Number(um.toPrecision(1))} µm`;
  return { screenLength: um / umPerScreenPx, label };
}

export function showScaleBar(umPerScreenPx: number, line: HTMLElement, caption = line): void {
  const { screenLength, label } = scaleBar(umPerScreenPx);
  line.style.width = `${screenLength}px`;
  if (caption.textContent !== label) caption.textContent = label;
}
