/** Scenes of coloured squares, and graphs that find them by colour. tests/conformance/README.md describes both. */
import type { Manifest } from "../../../export/web/src/bundle/manifest.js";
import { CELLS, LOCATE, QUARTERS, type Run } from "../../../export/web/src/finding/graphs.js";
import { Pixels, type Size } from "../../../export/web/src/photos/pixels.js";
import { rowsOf, weightedSum } from "../../../export/web/src/support/algebra.js";
import { conformance } from "./conformance.js";

const SIDE = 96;
const CELL = 6;
const SAME_PAINT = 40;
const SURE = 6;

const { paints } = conformance<{ paints: { name: string; colour: number[] }[] }>("finding");
const PAINTS = Object.fromEntries(paints.map(({ name, colour }) => [name, colour]));

/** Null is a black frame. */
export type Scene = { camera: [number, number]; squares: [string, number, number, number][] } | null;

export function painted(scene: Scene, [width, height]: Size): Pixels {
  const data = new Uint8Array(width * height * 3);
  for (let at = 0; scene && at < width * height; at++) {
    const [x, y] = [scene.camera[0] + (at % width), scene.camera[1] + Math.floor(at / width)];
    const square = scene.squares.findLast(
      ([, left, top, side]) => x >= left && x < left + side && y >= top && y < top + side,
    );
    const block = Math.floor(x / 4) + 1000 * Math.floor(y / 4);
    if (square) data.set(PAINTS[square[0]], 3 * at);
    else data.fill(90 + ((block ** 2 % 65521) % 80), 3 * at, 3 * at + 3);
  }
  return new Pixels(data, width, height);
}

export const viewsOf = (paint: string): Float32Array => Float32Array.from(Array(QUARTERS).fill(PAINTS[paint]).flat());

export function paintedManifest(turns: 1 | 4 = 1): Pick<Manifest, "photo" | "finder" | "graphs"> {
  const inputs = [
    { name: "views", dtype: "float32", shape: [16, 3] },
    { name: "shares", dtype: "float32", shape: [2, 16] },
  ];
  return {
    photo: { size: SIDE, resize: "bicubic" },
    finder: { settings: { bias: -1.5, closer_look: 0.8, scan: 0.2, rivalry: 0.5, turns } },
    graphs: { [LOCATE]: { path: "", inputs, outputs: [] } },
  };
}

/** At each of these pixels of a square picture, the odds that it has the paint, and the box of its patch. */
function patches({ data, width: side }: Pixels, paint: Float64Array, places: number[]) {
  const distance = (at: number) =>
    Math.max(...[0, 1, 2].map((channel) => Math.abs(data[3 * at + channel] - paint[channel])));
  const boxes = new Map<number, number[]>();
  return places.map((place) => {
    if (distance(place) >= SAME_PAINT) return { odds: -SURE, box: [0, 0, 1 / side, 1 / side] };
    const box = [1, 1, 0, 0];
    for (const waiting = [place]; waiting.length;) {
      const at = waiting.pop()!;
      if (boxes.has(at) || distance(at) >= SAME_PAINT) continue;
      boxes.set(at, box);
      for (const [axis, position] of [at % side, Math.floor(at / side)].entries()) {
        box[axis] = Math.min(box[axis], position / side);
        box[axis + 2] = Math.max(box[axis + 2], (position + 1) / side);
        if (position > 0) waiting.push(at - side ** axis);
        if (position < side - 1) waiting.push(at + side ** axis);
      }
    }
    return { odds: SURE - distance(place) / 10, box: boxes.get(place)! };
  });
}

const MIDDLES = Array.from({ length: SIDE * SIDE }, (_, at) => at).filter(
  (at) => (at % SIDE) % CELL === CELL / 2 && Math.floor(at / SIDE) % CELL === CELL / 2,
);

/** A view is a colour, and a picture's cells are its pixels. */
export const paintedGraphs: Run = (graph, { photo, views, shares }) => {
  if (graph === "trunk" || graph === CELLS) return Promise.resolve({ photo } as never);
  const picture = new Pixels(photo.data as Uint8Array, SIDE, SIDE);
  const colours = rowsOf(views.data as Float32Array, 3);
  const sought = rowsOf(shares.data as Float32Array, colours.length).map((row) => weightedSum(row, colours));
  const half = SIDE / 2;
  const quarters = [0, 1, 2, 3].map((at) => picture.part((at % 2) * half, Math.floor(at / 2) * half, half, half));
  const rows =
    graph === LOCATE
      ? sought.map((paint) => patches(picture, paint, MIDDLES))
      : quarters.map((crop) => sought.flatMap((paint) => patches(crop, paint, [(half / 2) * (half + 1)])));
  const shape = [rows.length, rows[0].length];
  return Promise.resolve({
    [graph === LOCATE ? "heat" : "odds"]: { shape, data: Float32Array.from(rows.flat(), ({ odds }) => odds) },
    boxes: { shape: [...shape, 4], data: Float32Array.from(rows.flat().flatMap(({ box }) => box)) },
  });
};
