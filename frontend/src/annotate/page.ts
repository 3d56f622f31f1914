import { distance, isInside, nearest, type Point } from "../geometry";
import type { AnnotationTask, Click, Mark, TaskItem, Verdict } from "../protocol.generated";
import { isEnding } from "../sync/api";
import type { EventBody } from "../sync/journal";
import { annotatorOutbox } from "../sync/outboxes";
import { byId, countOf, make, setAvailable, setText, showMessage } from "../ui/dom";
import { hint } from "../ui/hint";
import { showSaveStatus } from "../ui/save-status";
import { PairedViewer } from "./paired-viewer";
import { imageOf, itemsOf } from "./task";

export const VERDICTS: Verdict[] = ["yes", "no", "equivocal"];

/** The second half of a double click must not answer for an item that has not been seen. */
const SETTLE_MS = 400;

const TROUBLES = {
  unsafe: "This browser cannot keep unsent clicks. Do not close it until it says Saved.",
  unsent:
    "Your latest clicks are kept in this browser, but have not reached the server. If you " +
    "are online, sign in again in another tab: they are then sent by themselves.",
  server:
    "The server cannot store anything now. Your latest clicks are kept in this browser, and " +
    "sent when it can. If this goes on, tell the study's owner.",
  refused:
    "Some clicks were not kept, because this part has been handed in or called off, or the same " +
    "cell was marked or judged in another window. Reload the page to see what counts.",
  ended: "The study's data are locked, so your latest clicks were not kept, and no more will be.",
};

const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

/** Changes an item by a click. Twice is as once, since the server may have had the click too. */
function apply(item: TaskItem, { kind, mark = "", x = 0, y = 0, verdict }: EventBody<Click>): void {
  if (kind === "submit") {
    item.done = true;
    if (verdict) item.verdict = verdict;
  } else {
    item.marks = (item.marks ?? []).filter(({ id }) => id !== mark);
    if (kind === "mark_added") item.marks.push({ id: mark, x, y });
  }
}

/** Takes an annotator through their images or cells. Coordinates are the image's own pixels. */
export class AnnotationPage {
  readonly view = new PairedViewer((point) => this.toggleMark(point));
  index = 0;
  private readonly items: TaskItem[];
  private readonly outbox;
  private readonly openedMs = performance.now();
  private seq = 0;
  /** Null while the tissue is on its way, and once the work is being handed in. */
  private item: TaskItem | null = null;
  private settled = false;
  private handingIn = false;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private history: Mark[] = [];

  constructor(private readonly task: AnnotationTask) {
    this.items = itemsOf(task);
    this.outbox = annotatorOutbox(task.seat, task.clicks_url);
    this.outbox.onChange = () => this.showSaving();
  }

  async open(): Promise<void> {
    await this.restore();
    byId("item").append(...this.items.map(() => make("option")));
    await this.goTo(Math.max(0, this.firstUndone(0)));
  }

  async goTo(index: number): Promise<void> {
    const item = this.items[index];
    const image = item && imageOf(this.task, item.image);
    if (image && !this.handingIn) {
      clearTimeout(this.timer);
      [this.index, this.item, this.settled, this.history] = [index, null, false, []];
      this.refresh();
      if (!(await this.view.show(item, image))) return;
      this.item = item;
      this.timer = setTimeout(() => {
        this.settled = true;
        this.refresh();
      }, SETTLE_MS);
    }
    this.refresh();
  }

  toggleMark(point: Point): void {
    const { camera } = this.view.viewer;
    if (!this.item?.marks || !isInside(point, camera.picture)) return;
    const near = nearest(this.item.marks, point);
    const onIt = near && distance(near, point) * camera.scale <= this.view.ringScreenRadius;
    if (!onIt && !this.view.covers(point)) return hint("Mark only inside the green regions.");
    const mark = onIt ? near : { id: newId(), ...point };
    this.addOrRemove(this.item, mark);
    this.history.push(mark);
    this.refresh();
  }

  undo(): void {
    const mark = this.history.pop();
    if (!this.item || !mark) return;
    if (!this.item.marks?.some(({ id }) => id === mark.id)) {
      // The server never revives a removed mark, so it comes back under a new name.
      mark.id = newId();
      this.history.filter((m) => distance(m, mark) === 0).forEach((m) => (m.id = mark.id));
    }
    this.addOrRemove(this.item, mark);
    this.refresh();
  }

  finish(verdict?: Verdict): void {
    if (!this.item || !this.settled) return;
    this.record(this.item, { kind: "submit", verdict });
    const next = this.firstUndone(this.index);
    if (next >= 0) return void this.goTo(next);
    hint("All are done. Look over any of them again, or hand in.");
    this.refresh();
  }

  async handIn(): Promise<void> {
    if (this.firstUndone(0) >= 0) return hint("Finish them all before you hand in.");
    if (this.handingIn || !confirm("Hand in your work? It cannot be changed afterwards.")) return;
    [this.handingIn, this.item] = [true, null];
    this.refresh();
    await this.outbox.drain();
    await this.restore(); // Another tab may have left clicks too.
    await this.outbox.drain();
    byId<HTMLFormElement>("hand-in-form").submit();
  }

  /** Shows and sends what other pages left unsent. */
  private async restore(): Promise<void> {
    try {
      for (const click of await this.outbox.restore()) {
        const item = this.items.find(({ id }) => id === click.reading);
        if (item) apply(item, click);
      }
    } catch {
      this.outbox.unsafe = true;
    }
    this.outbox.sendNow();
    this.showSaving();
  }

  private addOrRemove(item: TaskItem, { id: mark, x, y }: Mark): void {
    const present = item.marks?.some(({ id }) => id === mark);
    this.record(
      item,
      present ? { kind: "mark_removed", mark } : { kind: "mark_added", mark, x, y },
    );
  }

  private record(item: TaskItem, click: EventBody<Click>): void {
    apply(item, click);
    // On the server's clock, so that the last verdict wins whichever computer gave it.
    const ms = this.task.now_ms + performance.now() - this.openedMs;
    this.outbox.add({ ...click, reading: item.id, load: 1, seq: ++this.seq, ms });
  }

  private showSaving(): void {
    const { fault, unsafe, lostWork } = this.outbox;
    showSaveStatus(this.outbox, false);
    const unsent = fault === "server" ? "server" : "unsent";
    const lost = isEnding(fault) ? "ended" : "refused";
    const trouble = lostWork ? lost : unsafe ? "unsafe" : fault ? unsent : null;
    showMessage("trouble", trouble ? TROUBLES[trouble] : "");
  }

  /** Finds the next unfinished item, wrapping round to the start. -1 if all are done. */
  private firstUndone(from: number): number {
    const { items } = this;
    const later = items.findIndex((item, index) => index >= from && !item.done);
    return later >= 0 ? later : items.findIndex((item) => !item.done);
  }

  private refresh(): void {
    const { items } = this;
    const { judges } = this.task;
    const done = items.filter((item) => item.done).length;
    const list = byId<HTMLSelectElement>("item");
    items.forEach((item, index) => {
      const text = `${judges ? "Cell" : "Image"} ${index + 1} of ${items.length}`;
      const option = list.options[index];
      if (option) option.text = item.done ? `${text} ✓` : text;
    });
    list.selectedIndex = this.index;
    setText("progress", `${done} of ${items.length} done`);
    setAvailable("hand-in", done === items.length && !this.handingIn);
    setAvailable("previous", this.index > 0);
    setAvailable("next", this.index < items.length - 1);
    const ready = this.settled && this.item !== null;
    if (judges) {
      for (const verdict of VERDICTS) {
        setAvailable(verdict, ready);
        byId(verdict).ariaPressed = String(items[this.index]?.verdict === verdict);
      }
    } else {
      setText("count", countOf(items[this.index]?.marks?.length ?? 0, "mark"));
      setAvailable("undo", this.history.length > 0);
      setAvailable("done", ready);
    }
    this.view.paint();
  }
}
