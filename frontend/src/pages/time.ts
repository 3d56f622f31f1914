const POLL_MS = 3000;

export function localiseTimes(): void {
  const format = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
  for (const time of document.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = format.format(new Date(time.dateTime));
  }
}

/**
 * Keeps a part marked `data-live` current, and reloads the page once the server drops the mark.
 * A part's `data-state` stands for the rest of the page, which needs no reload if that is the same.
 */
export function refreshWhileWaiting(): void {
  const part = document.querySelector<HTMLElement>("[data-live]");
  if (!part) return;
  const look = async () => {
    if (!document.hidden) {
      const response = await fetch(location.href).catch(() => null);
      if (response?.ok) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        const fresh = page.querySelector("[data-live]");
        if (!fresh) {
          const done = page.querySelector(`[data-state="${part.dataset.state ?? ""}"]`);
          if (!done) location.reload();
          else {
            part.replaceChildren(...done.childNodes);
            delete part.dataset.live;
          }
          return;
        }
        if (!part.contains(document.activeElement)) part.replaceChildren(...fresh.childNodes);
      }
    }
    setTimeout(() => void look(), POLL_MS);
  };
  setTimeout(() => void look(), POLL_MS);
}
