/** The resize's handling of memory: strips, parts and the ends of rows. python.spec.ts compares it with Pillow. */
import { expect, test } from "vitest";

import { lineFilterWith } from "../../../export/web/src/photos/line-filter.js";
import { Pixels } from "../../../export/web/src/photos/pixels.js";
import { BOX, type Picture, resize, resizePart } from "../../../export/web/src/photos/resize.js";

const levelAt = (x: number, y: number, channel: number) => (x * x * 31 + y * 101 + x * y + channel * 85) % 256;

function patterned(width: number, height: number, channels = 3): Pixels {
  const levels = new Uint8Array(width * height * channels).map((_, at) => {
    const pixel = Math.floor(at / channels);
    return levelAt(pixel % width, Math.floor(pixel / width), at % channels);
  });
  return new Pixels(levels, width, height, channels);
}

test.each([1, 2, 3, 4, 5, 37])("a picture %i pixels wide keeps every level at its own size", (width) => {
  for (const channels of [3, 4])
    expect(resize(patterned(width, 6, channels), width, 6)).toEqual(patterned(width, 6).data);
});

test.each([
  [0, 0, 1, 1],
  [5, 3, 7, 9],
  [22, 10, 1, 7],
] as const)("the part at %i, %i of %i by %i is that part of the whole", (left, top, width, height) => {
  const part = [left, top, width, height] as const;
  for (const picture of [patterned(90, 61), patterned(7, 5, 4)]) {
    const whole = new Pixels(resize(picture, 23, 17), 23, 17);
    expect(resizePart(picture, [23, 17], part)).toEqual(whole.part(...part).data);
  }
});

test("an edge's overshoot stops at black and white", () => {
  const edge = new Pixels(new Uint8Array(12).fill(255, 6), 4, 1);
  const reds = resize(edge, 8, 1).filter((_, at) => at % 3 === 0);
  expect([...reds]).toEqual([0, 0, 0, 52, 203, 255, 255, 255]);
});

test("a large photo is read once, in strips, and each row lands in its place", () => {
  const [width, height] = [3000, 1500];
  const counts: number[] = [];
  const striped: Picture = {
    width,
    height,
    channels: 4,
    rows(top, count) {
      const rows = new Uint8Array(count * width * 4);
      for (let row = 0; row < count; row++) rows.fill((top + row) % 251, row * width * 4, (row + 1) * width * 4);
      counts.push(count);
      return rows;
    },
  };
  const column = resize(striped, 1, height, BOX);
  expect(column).toEqual(new Uint8Array(height * 3).map((_, at) => Math.floor(at / 3) % 251));
  expect(counts).toEqual([699, 699, 102]);
});

test("a result outlasts the next resize", () => {
  const first = resize(patterned(8, 8), 8, 8);
  resize(patterned(400, 400), 300, 300);
  expect(first).toEqual(patterned(8, 8).data);
});

test("the memory that a huge photo took is let go, and a frame's is kept", () => {
  const huge = lineFilterWith(2 ** 26);
  const usual = lineFilterWith(2 ** 23);
  expect(usual.memory.buffer.byteLength).toBeLessThan(huge.memory.buffer.byteLength);
  expect(lineFilterWith(100)).toBe(usual);
});
