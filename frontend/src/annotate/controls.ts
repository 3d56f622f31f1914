/** Binds the desk's buttons and keys. The keys are the reading room's. */

import { byId } from "../ui/dom";
import { keyName, NUDGE_SCREEN_PX, PAN_SCREEN_PX, ZOOM_STEP } from "../ui/keys";
import type { Desk } from "./desk";
import { VERDICTS } from "./work";

const ARROWS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [1, 0],
  ArrowRight: [-1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

type Control = [button: string | null, keys: string[], run: () => unknown];

export function bindControls(desk: Desk): void {
  const { stages, task } = desk;
  const { viewer } = stages;
  const showSight = (shown: boolean) => {
    stages.sight = shown && !task.judges;
    stages.paint();
  };
  const markCentre = () => {
    showSight(true);
    desk.toggleMark(viewer.goal.centre);
  };
  const marking: Control[] = [
    ["done", ["shift+enter"], () => desk.finish()],
    ["undo", ["u"], () => desk.undo()],
    [null, ["m"], markCentre],
  ];
  const judging = VERDICTS.map((v, n): Control => [v, [String(n + 1)], () => desk.finish(v)]);
  const controls: Control[] = [
    ...(task.judges ? judging : marking),
    ["previous", [], () => desk.goTo(desk.index - 1)],
    ["next", [], () => desk.goTo(desk.index + 1)],
    ["zoom-in", ["+", "="], () => viewer.glideTo(viewer.goal.zoomed(ZOOM_STEP))],
    ["zoom-out", ["-"], () => viewer.glideTo(viewer.goal.zoomed(1 / ZOOM_STEP))],
    ["zoom-home", ["0"], () => viewer.glideTo(stages.home())],
    ["hand-in", [], () => desk.handIn()],
  ];
  for (const [button, , run] of controls) {
    if (button) byId(button).addEventListener("click", () => void run());
  }
  const list = byId<HTMLSelectElement>("item");
  list.addEventListener("change", () => void desk.goTo(list.selectedIndex));
  byId("stage").addEventListener("pointerdown", () => showSight(false));

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = event.target === list ? undefined : ARROWS[event.key];
    const key = keyName(event);
    const control = controls.find(([, keys]) => keys.includes(key));
    if (arrow) {
      const step = event.shiftKey ? NUDGE_SCREEN_PX : PAN_SCREEN_PX;
      showSight(true);
      viewer.glideTo(viewer.goal.dragged(arrow[0] * step, arrow[1] * step));
    } else if (control && !event.repeat) {
      void control[2]();
    }
    if (arrow ?? control) event.preventDefault();
  });
}
