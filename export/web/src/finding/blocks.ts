/** Packs the taught views into blocks, since a graph takes a fixed number of objects and views. */
import type { Shapes } from "../heads/protocol.js";
import { type Tensors, zeros } from "../support/safetensors.js";

export interface Block {
  /** How many rows of `shares` are in use. The rest are zeros. */
  objects: number;
  /** `views`, and `shares`, each of whose rows averages one object's views. */
  tensors: Tensors;
}

/** `rows` holds each object's views, one after another. `shapes` are those of a graph's inputs. */
export function blocksOf(rows: readonly Float32Array[], shapes: Shapes): Block[] {
  const [mostObjects, mostViews] = shapes.shares;
  const viewSize = shapes.views[1];
  const blocks: Block[] = [];
  let used = 0;
  for (const views of rows) {
    const count = views.length / viewSize;
    let block = blocks.at(-1);
    if (!block || block.objects === mostObjects || used + count > mostViews) {
      block = { objects: 0, tensors: { views: zeros(shapes.views), shares: zeros(shapes.shares) } };
      blocks.push(block);
      used = 0;
    }
    const start = block.objects * mostViews + used;
    block.tensors.views.data.set(views, used * viewSize);
    block.tensors.shares.data.fill(1 / count, start, start + count);
    block.objects++;
    used += count;
  }
  return blocks;
}
