/** Clears a large mitotic figure, yet leaves the middle of the next cell outside the ring. */
const RING_UM = 7.5;
export const LEAST_SCREEN_RADIUS = 9;

export const ringRadiusAt = (mpp: number, scale: number): number =>
  Math.max(LEAST_SCREEN_RADIUS, (RING_UM / mpp) * scale);
