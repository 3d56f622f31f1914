const POLL_MS = 3000;

export function localiseTimes(): void {
  const format = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
  for (const time of document.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = format.format(new Date(time.dateTime));
  }
}

/**
 * Keeps the parts marked `data-live` current, and reloads the page once there are more or fewer.
 * A part's `data-state` stands for the rest of the page, which needs no reload if that is the same.
 */
export function refreshWhileWaiting(): void {
  const parts = [...document.querySelectorAll<HTMLElement>("[data-live]")];
  const [part] = parts;
  if (!part) return;
  const look = async () => {
    if (!document.hidden) {
      const response = await fetch(location.href).catch(() => null);
      if (response?.ok) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        const fresh = page.querySelectorAll("[data-live]");
        if (fresh.length !== parts.length) {
          const done = page.querySelector(`[data-state="${part.dataset.state ?? ""}"]`);
          if (!done) location.reload();
          else {
            part.replaceChildren(...done.childNodes);
            delete part.dataset.live;
          }
          return;
        }
        fresh.forEach((now, index) => {
          const shown = parts[index];
          if (!shown?.contains(document.activeElement)) shown?.replaceChildren(...now.childNodes);
        });
      }
    }
    setTimeout(() => void look(), POLL_MS);
  };
  setTimeout(() => void look(), POLL_MS);
}
