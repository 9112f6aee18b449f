/** Pictures that are in memory whole, and can be cut, pasted and turned. */
import type { Picture } from "./resize.js";

export type Size = readonly [width: number, height: number];

export class Pixels implements Picture {
  /** A canvas's RGBA is kept as it is, since packing a camera's frame would cost a copy. */
  constructor(
    readonly data: Uint8Array,
    readonly width: number,
    readonly height: number,
    readonly channels = 3,
  ) {}

  static of(picture: Picture): Pixels {
    const { buffer, byteOffset, length } = picture.rows(0, picture.height);
    return new Pixels(new Uint8Array(buffer, byteOffset, length), picture.width, picture.height, picture.channels);
  }

  static square(side: number, colour: readonly number[]): Pixels {
    const data = new Uint8Array(side * side * 3);
    for (let at = 0; at < data.length; at++) data[at] = colour[at % 3];
    return new Pixels(data, side, side);
  }

  get size(): Size {
    return [this.width, this.height];
  }

  rows(top: number, count: number): Uint8Array {
    const stride = this.width * this.channels;
    return this.data.subarray(top * stride, (top + count) * stride);
  }

  /** A copy of a part that lies inside. */
  part(left: number, top: number, width: number, height: number): Pixels {
    const { channels } = this;
    const data = new Uint8Array(width * height * channels);
    for (let y = 0; y < height; y++) {
      data.set(this.rows(top + y, 1).subarray(left * channels, (left + width) * channels), y * width * channels);
    }
    return new Pixels(data, width, height, channels);
  }

  /** `other` must have as many channels, and fit inside. */
  paste(other: Pixels, left: number, top: number): void {
    for (let y = 0; y < other.height; y++) this.rows(top + y, 1).set(other.rows(y, 1), left * this.channels);
  }
}

/** The grey of each RGB pixel, as Pillow weighs the channels. */
export const greysOf = (rgb: Uint8Array): Uint8Array =>
  new Uint8Array(rgb.length / 3).map(
    (_, at) => (19595 * rgb[3 * at] + 38470 * rgb[3 * at + 1] + 7471 * rgb[3 * at + 2] + 0x8000) >> 16,
  );
