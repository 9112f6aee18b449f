import type { Answer } from "./heads/protocol.js";
import { bestRow, type Reason } from "./reasons.js";
import { FsmError } from "./support/errors.js";

export const DEFAULT_STRICTNESS = 0.5;

export function checkStrictness(strictness: number | undefined): void {
  if (strictness !== undefined && !(strictness >= 0 && strictness <= 1))
    throw new FsmError(`strictness must lie between 0 and 1, not ${strictness}.`);
}

/** x, y, width and height, in whole pixels of the upright photo. */
export type Box = readonly [number, number, number, number];

/** The answer for one photo, with the keys of `fsm predict --json` and the photo's size. */
export interface Prediction {
  /** The object that the photo shows, or null if no name is given. */
  readonly label: string | null;
  /** Why `label` is null. Null when it is not. */
  readonly reason: Reason | null;
  /** The likeliest object, whether or not it is there. */
  readonly best: string;
  /** Which object it is, if it is one of them. These sum to 1. */
  readonly scores: Readonly<Record<string, number>>;
  /** Where `best` is. Null only for a research model, which does not locate. */
  readonly box: Box | null;
  /** For each object on its own: whether it is in the photo, from 0 to 1, and where. */
  readonly objects: Readonly<Record<string, { readonly match: number; readonly box: Box | null }>>;
  readonly width: number;
  readonly height: number;
}

export function toPrediction(
  answer: Answer & { reason: Reason | null; width: number; height: number },
  names: readonly string[],
): Prediction {
  const { scores, match, boxes, kept, reason, width, height } = answer;
  if ([scores, match, boxes ?? names, kept ?? names].some((values) => values.length !== names.length)) {
    throw new FsmError(`The head did not give one answer for each of the ${names.length} objects.`);
  }
  const boxOf = (row: number): Box | null => {
    if (!boxes) return null;
    const [[x, w], [y, h]] = [width, height].map((side, axis) => {
      const start = Math.min(Math.round(boxes[row][axis] * side), side - 1);
      return [start, Math.max(Math.round((boxes[row][axis] + boxes[row][axis + 2]) * side) - start, 1)];
    });
    return [x, y, w, h];
  };
  const best = bestRow(scores);
  return {
    label: reason ? null : names[best],
    reason,
    best: names[best],
    scores: Object.fromEntries(names.map((name, row) => [name, scores[row]])),
    box: boxOf(best),
    objects: Object.fromEntries(names.map((name, row) => [name, { match: match[row], box: boxOf(row) }])),
    width,
    height,
  };
}
