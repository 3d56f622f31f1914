import type { AnnotationTask, TaskImage, TaskItem } from "../protocol.generated";

/** The images to mark or the cells to judge, in order. */
export function itemsOf({ items, cells, agreed }: AnnotationTask): TaskItem[] {
  const toJudge = cells.map(([id, image, x, y, verdict]) => ({
    id,
    image,
    done: verdict !== "",
    cell: { x, y },
    verdict,
    agreed: agreed[image] ?? [],
  }));
  return [...items, ...toJudge];
}

/** That image, with its whole addresses. */
export function imageOf(task: AnnotationTask, id: number): TaskImage | undefined {
  const [position, number] = task.images[id] ?? [];
  const form = number === undefined ? undefined : task.forms[number];
  if (!form) return undefined;
  const url = `${task.pixels_url}${position}`;
  return {
    ...form,
    pixels: { ...form.pixels, url: url + form.pixels.url },
    paired: form.paired && { ...form.paired, url: url + form.paired.url },
  };
}
