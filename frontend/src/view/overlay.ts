import { isInside, type Point } from "../geometry";
import type { Box, Feedback, Mark } from "../protocol";
import type { Reading } from "../reading/reading";
import type { Camera } from "./camera";
import { freshContext } from "./canvas";
import { drawBox, drawCaption, drawMark, drawSight, drawVerdict, type Verdict } from "./glyphs";
import { LEAST_SCREEN_RADIUS, ringRadiusAt } from "./ring";

export const ringScreenRadius = (reading: Reading, camera: Camera): number =>
  ringRadiusAt(reading.handout.mpp, camera.scale);

export const boxScreenSide = (reading: Reading, camera: Camera): number =>
  Math.max(2 * LEAST_SCREEN_RADIUS + 4, reading.boxViewSide * camera.scale);

export interface Scene {
  reading: Reading;
  feedback: Feedback | null;
  /** The mark that a click here would remove. */
  aimedMark: Mark | undefined;
  cardBox: Box | null;
  sight: boolean;
}

export function paintOverlay(canvas: HTMLCanvasElement, camera: Camera, scene: Scene | null): void {
  const pen = freshContext(canvas, camera.stage);
  if (!scene) return;
  const { reading, feedback } = scene;
  const radius = ringScreenRadius(reading, camera);
  const side = boxScreenSide(reading, camera);

  for (const box of reading.visibleBoxes) {
    drawBox(pen, camera.screenFromView(box), side, box === scene.cardBox);
  }
  if (feedback) {
    const verdicts: [Point[], Verdict, string][] = [
      [feedback.hits, "found", "Found"],
      [feedback.missed, "missed", "Missed"],
      [feedback.false_marks, "wrong", "False mark"],
    ];
    for (const [points, verdict, caption] of verdicts) {
      for (const at of points.map((point) => camera.screenFromView(point))) {
        drawVerdict(pen, at, radius, verdict);
        if (isInside(at, camera.stage)) {
          drawCaption(
            pen,
            at,
            radius * (verdict === "missed" ? 1.35 : 1) + 6,
            caption,
            camera.stage,
          );
        }
      }
    }
  } else {
    for (const mark of reading.marks) {
      const at = camera.screenFromView(mark);
      drawMark(pen, at, radius, mark === scene.aimedMark);
      if (reading.part.confidence && isInside(at, camera.stage)) {
        drawCaption(pen, at, radius + 4, String(mark.confidence ?? "?"), camera.stage);
      }
    }
    if (scene.sight) drawSight(pen, camera.screenFromView(camera.centre), radius + 4);
  }
}
