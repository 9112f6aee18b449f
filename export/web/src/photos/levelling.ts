/** Brightens a dim photo, and takes out part of the lamp's tint, as docs/specifications/naming.md describes. */
import { Pixels } from "./pixels.js";

const BRIGHTEST_SHARE = 0.02;
const DIM_BELOW = 190;
const POWER = 1.25;
const MOST_GAIN = 5;
const MOST_TINT = 1.8;
/** Not all of it, since the tint may be the colour of the things themselves. */
const TINT_REMOVED = 0.7;
/** A photo that needs less than this has less of its tint removed, so that nothing jumps at `DIM_BELOW`. */
const LAMPLIT_GAIN = 1.4;

/** For red, green and blue: the level, of 255, that the brightest 2% of the picture reaches. */
export function brightLevels({ data, width, height, channels }: Pixels): number[] {
  const [red, green, blue] = [0, 1, 2].map(() => new Uint32Array(256));
  for (let at = 0; at < data.length; at += channels) {
    red[data[at]]++;
    green[data[at + 1]]++;
    blue[data[at + 2]]++;
  }
  return [red, green, blue].map((counts) => {
    let seen = 0;
    return counts.findIndex((count) => (seen += count) >= (1 - BRIGHTEST_SHARE) * (width * height));
  });
}

/** A photo that is bright enough is given back as it is. No photo is altered. */
export function levelled(photo: Pixels): Pixels {
  const tops = brightLevels(photo).map((level) => level + 1);
  const highest = Math.max(...tops);
  if (highest >= DIM_BELOW) return photo;
  const gain = Math.min((DIM_BELOW / highest) ** POWER, MOST_GAIN);
  const removed = TINT_REMOVED * Math.min(Math.log(gain) / Math.log(LAMPLIT_GAIN), 1);
  const [red, green, blue] = tops.map((top) => {
    const own = gain * Math.min(highest / top, MOST_TINT) ** removed;
    return new Uint8Array(256).map((_, level) => Math.min(own * level + 0.5, 255));
  });
  const { data, width, height, channels } = photo;
  const rgb = new Uint8Array(width * height * 3);
  for (let from = 0, to = 0; from < data.length; from += channels) {
    rgb[to++] = red[data[from]];
    rgb[to++] = green[data[from + 1]];
    rgb[to++] = blue[data[from + 2]];
  }
  return new Pixels(rgb, width, height);
}
