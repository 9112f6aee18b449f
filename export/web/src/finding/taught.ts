/** What the finder keeps of its teaching, and its form in a profile's state. A row is an object, or a photo of "none of these". */
import { type Manifest, shapesOf } from "../bundle/manifest.js";
import { ANY, type Rows, type Shapes } from "../heads/protocol.js";
import { joined, sum } from "../support/algebra.js";
import type { Tensors } from "../support/safetensors.js";
import { CELLS, LOCATE, QUARTERS } from "./graphs.js";

/** Of one object, and of "none of these". They are sorted by hash, so the first are a fair sample. */
export const MOST_PHOTOS = 24;

/** Of some crops: four views and one portrait for each. */
export interface Described {
  views: Float32Array;
  portraits: Float32Array;
}

export const together = (parts: readonly Described[]): Described => ({
  views: joined(parts.map(({ views }) => views)),
  portraits: joined(parts.map(({ portraits }) => portraits)),
});

export function sizesOf({ graphs }: Manifest) {
  const [mostViews, viewSize] = shapesOf(graphs[LOCATE].inputs).views;
  return { mostViews, viewSize, portraitSize: shapesOf(graphs[CELLS].outputs).portrait[1] };
}

export function stateShapes(manifest: Manifest, { objects, none }: Rows): Shapes {
  const { viewSize, portraitSize } = sizesOf(manifest);
  return { views: [ANY, viewSize], portraits: [ANY, portraitSize], counts: [objects + Math.min(none, MOST_PHOTOS)] };
}

export function stateOf(manifest: Manifest, rows: readonly Described[]): Tensors {
  const { viewSize, portraitSize } = sizesOf(manifest);
  const { views, portraits } = together(rows);
  return {
    views: { shape: [views.length / viewSize, viewSize], data: views },
    portraits: { shape: [portraits.length / portraitSize, portraitSize], data: portraits },
    counts: { shape: [rows.length], data: Float32Array.from(rows, (row) => row.views.length / viewSize) },
  };
}

/** Whether tensors of the right shapes agree with each other, and each row fits a block. */
export function isSound(manifest: Manifest, { views, portraits, counts }: Tensors): boolean {
  const { mostViews } = sizesOf(manifest);
  const total = sum(counts.data);
  const fit = counts.data.every((count) => count >= 1 && count <= mostViews && count % QUARTERS === 0);
  return fit && total === views.shape[0] && total === QUARTERS * portraits.shape[0];
}

export function rowsIn({ views, portraits, counts }: Tensors): Described[] {
  const [viewSize, portraitSize] = [views.shape[1], portraits.shape[1]];
  let end = 0;
  return Array.from(counts.data, (count) => {
    const start = end;
    end += count;
    return {
      views: views.data.subarray(start * viewSize, end * viewSize),
      portraits: portraits.data.subarray((start / QUARTERS) * portraitSize, (end / QUARTERS) * portraitSize),
    };
  });
}
