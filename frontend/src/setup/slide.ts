/** The page on which regions are cut from a slide. It is never turned, so its view is its pixels. */

import { isInside, type Point, type Rect, type Size } from "../geometry";
import type { Pixels } from "../protocol.generated";
import { byId, make } from "../ui/dom";
import { ARROWS } from "../ui/keys";
import type { Camera } from "../view/camera";
import { Gestures } from "../view/gestures";
import { Overview } from "../view/overview";
import { Picture } from "../view/picture";
import { showScaleBar } from "../view/scale-bar";
import { Viewer } from "../view/viewer";
import { RegionFrame } from "./region-frame";

export interface SlideData extends Size {
  mpp: number | null;
  pixels: Pixels;
  regions: Rect[];
}

interface Kept {
  centre: Point;
  scale: number;
  frame?: Point;
  focused: boolean;
}

const ZOOMS: Record<string, number> = { "+": 2, "=": 2, "-": 0.5 };
/** How much of the viewer a region fills when it is gone to. */
const REGION_SHARE = 2 / 3;

export function showSlide(slide: SlideData): void {
  const surface = byId("slide");
  const viewer = new Viewer(byId("tissue"));
  const picture = new Picture(slide.pixels, slide);
  const overview = new Overview(byId("overview"), (at) => viewer.jumpTo(viewer.goal.lookingAt(at)));
  const form = document.querySelector<HTMLFormElement>("#regions");
  const frame = form && slide.mpp ? new RegionFrame(form, slide, slide.mpp) : null;
  const goTo = (region: Rect) => viewer.glideTo(viewer.goal.framing(region, REGION_SHARE));
  const onClick = (id: string, run: () => void) => byId(id).addEventListener("click", run);

  // The list is replaced as its regions are cut.
  document.addEventListener("click", ({ target }) => {
    const button = (target as Element).closest<HTMLElement>("[data-region]");
    const region = slide.regions[Number(button?.dataset.region)];
    if (region) goTo(region);
  });
  const outlines = slide.regions.map((region, index) => {
    const element = make("div", { className: "region" }, make("span", {}, String(index + 1)));
    return { element, rectangle: region };
  });
  const overlays = frame ? [...outlines, frame] : outlines;
  surface.append(...overlays.map(({ element }) => element));

  viewer.onPaint = () => {
    const { camera } = viewer;
    for (const { element, rectangle } of overlays) place(element, rectangle, camera);
    frame?.element.classList.toggle("off", !frame.inUse);
    overview.paint(picture, camera, null);
    byId("unreadable").hidden = viewer.sharpness !== "failed";
    if (slide.mpp) showScaleBar(slide.mpp / camera.scale, byId("scale"));
  };
  frame?.form.addEventListener("input", viewer.onPaint);
  new Gestures(surface, viewer, { tap: (point) => frame?.moveTo(point) });
  surface.addEventListener("keydown", (event) => onKey(event, viewer, frame));
  onClick("zoom-in", () => viewer.glideTo(viewer.goal.zoomed(2)));
  onClick("zoom-out", () => viewer.glideTo(viewer.goal.zoomed(0.5)));
  onClick("zoom-whole", () => viewer.glideTo(viewer.goal.fitted));
  onClick("zoom-frame", () => frame && goTo(frame.rectangle));
  byId("zoom-frame").hidden = !frame;
  byId("scale").hidden = !slide.mpp;

  // The place on the slide outlives a reload, which adding a region is.
  const memory = `place ${location.pathname}`;
  const kept = JSON.parse(sessionStorage.getItem(memory) ?? "null") as Kept | null;
  viewer.show(picture, (whole) => (kept ? whole.lookingAt(kept.centre, kept.scale) : whole));
  if (kept?.frame) frame?.moveTo(kept.frame);
  if (kept?.focused) surface.focus({ preventScroll: true });
  addEventListener("pagehide", () => {
    const { centre, scale } = viewer.goal;
    const focused = document.activeElement === surface;
    const now: Kept = { centre, scale, frame: frame?.centre, focused };
    sessionStorage.setItem(memory, JSON.stringify(now));
  });
  surface.dataset.ready = "";
}

function place(element: HTMLElement, rectangle: Rect, camera: Camera): void {
  const { x, y } = camera.screenFromView(rectangle);
  Object.assign(element.style, {
    left: `${x}px`,
    top: `${y}px`,
    width: `${rectangle.width * camera.scale}px`,
    height: `${rectangle.height * camera.scale}px`,
  });
}

/** The arrows move the frame, if there is one in use, and the view follows it. */
function onKey(event: KeyboardEvent, viewer: Viewer, frame: RegionFrame | null): void {
  const arrow = ARROWS[event.key.toLowerCase()];
  const factor = ZOOMS[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (!arrow && !factor && event.key !== "Enter") return;
  event.preventDefault();
  if (frame?.inUse && event.key === "Enter") return frame.form.requestSubmit();

  const step = viewer.goal.viewRect.width / (event.shiftKey ? 200 : 20);
  const [dx, dy] = arrow ?? [0, 0];
  const moved = ({ x, y }: Point) => ({ x: x + dx * step, y: y + dy * step });
  const goal = viewer.goal.zoomed(factor ?? 1);
  if (!frame?.inUse) return viewer.glideTo(goal.lookingAt(moved(goal.centre)));
  frame.moveTo(moved(frame.centre));
  const inSight = isInside(goal.screenFromView(frame.centre), goal.screenSize);
  if (factor || !inSight) viewer.glideTo(goal.lookingAt(frame.centre));
}
