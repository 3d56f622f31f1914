function fill(form: HTMLFormElement, name: string, value: string | number): void {
  const input = form.elements.namedItem(name);
  if (input instanceof HTMLInputElement) input.value = String(value);
}

/** Copies a link's token into the form, because browsers never send a URL's fragment. */
export function passTokenFromFragment(): void {
  const form = document.querySelector<HTMLFormElement>("[data-token-form]");
  form?.addEventListener("submit", () => {
    fill(form, "token", location.hash.slice(1));
    // Otherwise the redirects would carry it on into the address of every later page.
    form.action = location.pathname;
  });
}

export function measureDisplay(): void {
  const form = document.querySelector<HTMLFormElement>("[data-display-form]");
  const advice = document.querySelector<HTMLElement>("[data-small-window]");
  if (!form || !advice) return;
  const measure = () => {
    fill(form, "screen_width", screen.width);
    fill(form, "screen_height", screen.height);
    fill(form, "pixel_ratio", devicePixelRatio);
    advice.hidden =
      Math.max(innerWidth, innerHeight) >= 960 && Math.min(innerWidth, innerHeight) >= 560;
  };
  measure();
  addEventListener("resize", measure);
}

/** A checkbox ticks or clears the rows of its table. A button ticks or clears its form's boxes. */
export function tickAll(): void {
  const all = document.querySelector<HTMLInputElement | HTMLButtonElement>("[data-tick-all]");
  all?.addEventListener("click", () => {
    const toggles = all instanceof HTMLInputElement;
    const boxes = toggles ? "[name$=-ticked]" : "[type=checkbox]";
    for (const box of all.form?.querySelectorAll<HTMLInputElement>(boxes) ?? []) {
      box.checked = toggles ? all.checked : all.dataset.tickAll !== "none";
    }
  });
}

/** Says why files are too large or too many. The server would give only a bare error page. */
export function refuseLargeFiles(): void {
  for (const input of document.querySelectorAll<HTMLInputElement>("[data-max-mb]")) {
    const [maxMb, maxFiles] = [Number(input.dataset.maxMb), Number(input.dataset.maxFiles ?? 1)];
    input.addEventListener("change", () => {
      const files = [...(input.files ?? [])];
      const mb = files.reduce((sum, file) => sum + file.size, 0) / 2 ** 20;
      let error = mb > maxMb ? `This is over the limit of ${Math.round(maxMb)} MB.` : "";
      if (files.length > maxFiles) error = `Choose up to ${maxFiles} files at a time.`;
      input.setCustomValidity(error);
      input.reportValidity();
    });
  }
}

/** Disables Keep once a choice has changed, because what it keeps is the preview as shown. */
export function disableKeepWhileStale(): void {
  document.querySelector("[data-choices]")?.addEventListener("change", () => {
    document.querySelector("[data-keep]")?.setAttribute("disabled", "");
    document.querySelector("[data-keep]")?.setAttribute("aria-disabled", "true");
    document.querySelector("[data-stale]")?.replaceChildren("The preview does not show this yet.");
  });
}

/** Gives a list the options of the template that `data-options` names, when it is first used. */
export function fillListsWhenUsed(): void {
  for (const list of document.querySelectorAll<HTMLSelectElement>("select[data-options]")) {
    const fill = () => {
      const options = document.getElementById(list.dataset.options ?? "");
      if (!(options instanceof HTMLTemplateElement)) return;
      const chosen = list.value;
      list.replaceChildren(options.content.cloneNode(true));
      list.value = chosen;
      delete list.dataset.options;
    };
    list.addEventListener("pointerdown", fill);
    list.addEventListener("focus", fill);
  }
}
