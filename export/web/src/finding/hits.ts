/** What a search gives: an object at a place, with its odds. */
import { type Corners, nesting } from "./boxes.js";

/** The boxes of the two ends of a long thing share little. */
const PART_ABOVE = 0.35;
/** Added to the odds of a candidate that had no closer look, so that it is never announced. */
export const UNSEEN_ODDS = -8;

export interface Hit {
  label: number;
  /** The logit of its match. */
  odds: number;
  box: Corners;
}

type Placed = Pick<Hit, "label" | "box">;

/** Whether both show the same instance of the same object. */
export const areOne = (first: Placed, second: Placed): boolean =>
  first.label === second.label && nesting(first.box, second.box) > PART_ABOVE;

/** Without those that are an earlier one again, or a part of it. */
export function withoutRepeats<Each extends Placed>(bestFirst: readonly Each[]): Each[] {
  const kept: Each[] = [];
  for (const each of bestFirst) if (!kept.some((better) => areOne(better, each))) kept.push(each);
  return kept;
}

/** Best first, with each instance once. */
export const distinct = (hits: readonly Hit[]): Hit[] =>
  withoutRepeats([...hits].sort((a, b) => b.odds - a.odds || a.label - b.label));
