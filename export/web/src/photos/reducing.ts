import { Pixels } from "./pixels.js";
import { BOX, type Picture, resize } from "./resize.js";

/** By the largest whole factor that leaves the short side at least that long. A smaller photo is taken as it is. */
export function reduced(picture: Picture, shortSide: number): Pixels {
  const factor = Math.floor(Math.min(picture.width, picture.height) / shortSide);
  if (factor <= 1) return Pixels.of(picture);
  const [width, height] = [picture.width, picture.height].map((side) => Math.ceil(side / factor));
  return new Pixels(resize(picture, width, height, BOX), width, height);
}
