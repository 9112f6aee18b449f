/** Where an object is in each of its teaching photos. One photo gives a first guess, which in clutter is often wrong. */
import type { Shapes } from "../heads/protocol.js";
import { joined } from "../support/algebra.js";
import type { Tensors } from "../support/safetensors.js";
import { blocksOf } from "./blocks.js";
import { boxAt, type Corners, inPhoto, overlap } from "./boxes.js";
import { peaksOf } from "./candidates.js";
import { locate } from "./finder.js";
import type { Run } from "./graphs.js";

/** With less heat than this, the other photos say nothing: they may show another side. */
const SEEN_FROM = -2;
/** A first guess that overlaps their box by this much stands, so that one more photo seldom moves the other crops. */
const AGREED_FROM = 0.7;

/**
 * As shares of the photo. `cells` are the photo's, and `others` those of its object's other photos, which say what to seek.
 * `shapes` are those of a block.
 */
export async function subjectOf(
  run: Run,
  shapes: Shapes,
  cells: Tensors,
  others: readonly Tensors[],
): Promise<Corners> {
  const guess = inPhoto(boxAt(cells.subject.data, 0).map((edge) => edge || 0));
  if (!others.length) return guess;
  const views = joined(others.map((other) => other.subject_view.data));
  const [heatMap] = await locate(run, cells, blocksOf([views], shapes));
  const [best] = peaksOf(heatMap);
  const found = inPhoto(best.box);
  return best.heat >= SEEN_FROM && overlap(found, guess) < AGREED_FROM ? found : guess;
}
