/** What closer looks say, and how a sure one keeps a part of its thing from passing for another. */
import { highest } from "../support/ranking.js";
import { type Corners, shareInside } from "./boxes.js";

/** A look's odds. */
const SURE_FROM = 1;
const PART_ABOVE = 0.5;
/** For each unit by which the whole is surer than the part. */
const SUPPORT = 2;
const MOST_SUPPORT = 6;

/** What a closer look at one place says of every taught row, "none of these" included. */
export interface CloserLook {
  odds: readonly number[];
  boxes: readonly Corners[];
}

export interface ClaimedLook extends CloserLook {
  /** The odds that the place is a part of a thing that another look saw. */
  claim: number;
}

function leaderOf({ odds, boxes }: CloserLook) {
  const row = highest([...odds.keys()], (each) => odds[each]);
  return { row, odds: odds[row], box: boxes[row] };
}

/**
 * A dog's ear, seen alone, may be most like another dog. It lies within a surer sighting, which adds to its odds.
 * A small thing that lies on a large one keeps its name, since in its own look the large one is far behind.
 */
export function withClaims(looks: readonly CloserLook[]): ClaimedLook[] {
  const leaders = looks.map(leaderOf);
  return looks.map((look, at) => {
    const part = leaders[at];
    const claims = leaders
      .filter(({ row, odds }) => row !== part.row && odds >= SURE_FROM && odds > part.odds)
      .filter(({ box }) => shareInside(part.box, box) > PART_ABOVE)
      .map(({ row, odds }) => look.odds[row] + Math.min(SUPPORT * (odds - part.odds), MOST_SUPPORT));
    return { ...look, claim: Math.max(...claims) };
  });
}
