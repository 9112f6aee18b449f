/** Cuts a photo into what the trunk takes: tiles that cover it, and square crops that go four to a call. */
import { Pixels, type Size } from "../photos/pixels.js";
import { resize, resizePart } from "../photos/resize.js";
import { quarterTurned, turnedMiddle } from "../photos/turning.js";
import { roundHalfToEven as round } from "../support/rounding.js";
import { clipped, type Corners, longerSide } from "./boxes.js";

/** Fills what lies outside the photo. It is ImageNet's mean, which the backbones turn into zeros. */
const PADDING = [124, 116, 104];
/** The photo's short side. */
const TILES_ACROSS = 2;
const MOST_TILES_ALONG = 8;
/** Of a tile. */
const OVERLAP = 1 / 14;
const MOST_SQUASH = 1.22;
/** In pixels. */
const SMALLEST_CROP = 12;

export interface Tile {
  /** What it shows, in the photo's pixels. */
  region: Corners;
  /** RGB. A frame of a stream needs few of its tiles, so none is cut until it is asked for. */
  pixels(): Uint8Array;
}

/** The size to which a photo is resized, so that tiles at every `step` cover it exactly. */
function scannedSize([width, height]: Size, side: number, step: number): Size {
  const short = side + step * (TILES_ACROSS - 1);
  const leastLong = (short * Math.max(width, height)) / Math.min(width, height) / MOST_SQUASH;
  const along = Math.min(Math.max(1 + Math.ceil((leastLong - side) / step), TILES_ACROSS), MOST_TILES_ALONG);
  const long = side + step * (along - 1);
  return width >= height ? [long, short] : [short, long];
}

/** The whole photo, for large things, and then overlapping parts of it, for small ones. */
export function tilesOf(photo: Pixels, side: number): Tile[] {
  const step = side - round(OVERLAP * side);
  const [width, height] = scannedSize(photo.size, side, step);
  const scale = [photo.width / width, photo.height / height];
  let scanned: Pixels | undefined;

  function whole(): Uint8Array {
    scanned ??= new Pixels(resize(photo, width, height), width, height);
    return resize(scanned, side, side);
  }

  const tiles: Tile[] = [{ region: [0, 0, ...photo.size], pixels: whole }];
  for (let top = 0; top + side <= height; top += step) {
    for (let left = 0; left + side <= width; left += step) {
      const part = [left, top, side, side] as const;
      tiles.push({
        region: [left, top, left + side, top + side].map((value, edge) => value * scale[edge % 2]),
        pixels: () => scanned?.part(...part).data ?? resizePart(photo, [width, height], part),
      });
    }
  }
  return tiles;
}

/** A square of whole pixels with the box's middle, and `margin` times its longer side. */
export function squareRound(box: Corners, margin: number): Corners {
  const side = round(margin * Math.max(longerSide(box), SMALLEST_CROP));
  const left = round((box[0] + box[2] - side) / 2);
  const top = round((box[1] + box[3] - side) / 2);
  return [left, top, left + side, top + side];
}

/** Only the part inside the photo is resized, so a square round a panorama takes no memory. */
export function crop(photo: Pixels, square: Corners, side: number): Pixels {
  const scale = side / (square[2] - square[0]);
  const inside = clipped(square, photo.size);
  const [left, top, right, bottom] = inside.map((value, edge) => round((value - square[edge % 2]) * scale));
  const [width, height] = [right - left, bottom - top];
  const padded = Pixels.square(side, PADDING);
  if (width > 0 && height > 0) {
    const part = photo.part(inside[0], inside[1], inside[2] - inside[0], inside[3] - inside[1]);
    padded.paste(new Pixels(resize(part, width, height), width, height), left, top);
  }
  return padded;
}

/** As `crop`, of the photo turned anticlockwise about the square's middle. */
export function turnedCrop(photo: Pixels, square: Corners, side: number, degrees: number): Pixels {
  if (!degrees) return crop(photo, square, side);
  const border = Math.floor(side / 4);
  const wider = crop(photo, squareRound(square, 1 + (2 * border) / side), side + 2 * border);
  return turnedMiddle(wider, degrees, border);
}

/** Up to four crops as one RGB picture, row by row. */
export function mosaic(crops: readonly Pixels[]): Uint8Array {
  const side = crops[0].width;
  const picture = Pixels.square(2 * side, PADDING);
  crops.forEach((each, quarter) => picture.paste(each, (quarter % 2) * side, Math.floor(quarter / 2) * side));
  return picture.data;
}

export function fourTurns(upright: Pixels): Uint8Array {
  const once = quarterTurned(upright);
  const twice = quarterTurned(once);
  return mosaic([upright, once, twice, quarterTurned(twice)]);
}
