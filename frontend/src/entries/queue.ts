import { Queue } from "../queue/queue";
import { byId } from "../ui/dom";
import { keyName, PAN_SCREEN_PX, ZOOM_STEP } from "../ui/keys";

const queue = new Queue(document.body.dataset.reader ?? "");
const { stage } = queue;

const decisions: Partial<Record<string, () => void>> = {
  y: () => queue.decide("yes"),
  n: () => queue.decide("no"),
  u: () => queue.undo(),
  h: () => stage.toggleRing(),
};
const moves: typeof decisions = {
  "+": () => stage.zoom(ZOOM_STEP),
  "=": () => stage.zoom(ZOOM_STEP),
  "-": () => stage.zoom(1 / ZOOM_STEP),
  "0": () => stage.goHome(),
  arrowleft: () => stage.pan(PAN_SCREEN_PX, 0),
  arrowright: () => stage.pan(-PAN_SCREEN_PX, 0),
  arrowup: () => stage.pan(0, PAN_SCREEN_PX),
  arrowdown: () => stage.pan(0, -PAN_SCREEN_PX),
};

addEventListener("keydown", (event) => {
  // A capital Y means yes too.
  const key = keyName(event).replace(/^shift\+/, "");
  const act = moves[key] ?? (event.repeat ? undefined : decisions[key]);
  if (!act) return;
  event.preventDefault();
  act();
});
byId("yes").addEventListener("click", () => queue.decide("yes"));
byId("no").addEventListener("click", () => queue.decide("no"));
byId("undo").addEventListener("click", () => queue.undo());
void queue.start();
