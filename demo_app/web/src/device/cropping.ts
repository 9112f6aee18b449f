import type { Box, Photo } from "fewshot-mobile";

import { middleOf } from "../coach/sight.js";

/** The side of a crop, as a multiple of the thing's longer side. */
const MARGIN = 1.5;

/** A close-up of the thing in a box, which is in shares. With no box it is the whole picture. */
export async function closeUp(photo: Photo, box: Box | null): Promise<ImageBitmap> {
  const whole = await createImageBitmap(photo);
  if (!box) return whole;
  const side = Math.ceil(MARGIN * Math.max(box[2] * whole.width, box[3] * whole.height));
  const [[left, width], [top, height]] = [whole.width, whole.height].map((length, axis) => {
    const kept = Math.min(side, length);
    return [Math.min(Math.max(Math.round(middleOf(box)[axis] * length - kept / 2), 0), length - kept), kept];
  });
  return createImageBitmap(whole, left, top, width, height).finally(() => whole.close());
}
