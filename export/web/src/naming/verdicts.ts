/** From what the judge says of each look to the answer for the photo. Boxes are shares of the photo. */
import type { Corners } from "../finding/boxes.js";
import type { HeatMap } from "../finding/candidates.js";
import type { Answer } from "../heads/protocol.js";
import { softmax, sum } from "../support/algebra.js";
import { highest } from "../support/ranking.js";
import type { Tensor } from "../support/safetensors.js";
import { hottestCell, mostProminent } from "./places.js";

/** The certainty of an object that is not on a look's shortlist. Its logit is the shortlist's least, and this more. */
const PASSED_OVER = -10;
/** Odds are held within this. Beyond it, rounding would decide which of two looks has the better match. */
const MOST_ODDS = 12;
/** A thing that is surely in view too scores at least this share of the best score, so that it ranks above the rest. */
const ALSO_SEEN = 0.1;

/** What is known of one place, for the objects that are likeliest to be there. */
export interface PlaceLook {
  place: Corners;
  shortlist: number[];
  /** The judge's input: a row for each object of the shortlist, and then zeros. */
  evidence: Tensor;
  /** For each object of the shortlist. */
  boxes: Corners[];
  /** For each object: what photos of "none of these" leave of its match. */
  kept: number[];
}

/** It has every part, whatever the head gives. */
export interface JudgedAnswer extends Required<Answer> {
  boxes: number[][];
}

export interface Verdict {
  look: PlaceLook;
  /** For each object, as is `match`. */
  logits: Float64Array;
  match: number[];
}

const chanceOf = (odds: number): number => 1 / (1 + Math.exp(-Math.min(Math.max(odds, -MOST_ODDS), MOST_ODDS)));

/**
 * The log distances are of the objects, and then of the photos of "none of these".
 * Only the first of those photos have portraits. The others are compared by `local` alone.
 */
export function keptOf(local: readonly number[], portrait: readonly number[], objects: number, veto: number): number[] {
  return local.slice(0, objects).map((own, object) => {
    if (local.length === objects) return 1;
    let least = Infinity;
    for (let row = objects; row < local.length; row++) {
      const byHead = local[row] - own;
      least = Math.min(least, row < portrait.length ? (byHead + portrait[row] - portrait[object]) / 2 : byHead);
    }
    return chanceOf(veto * least);
  });
}

/** `logits` and `certainty` are the judge's, for each object of the shortlist. */
export function verdictOn(look: PlaceLook, logits: Float32Array, certainty: Float32Array): Verdict {
  const { shortlist, kept } = look;
  const verdict = {
    look,
    logits: new Float64Array(kept.length).fill(Math.min(...logits) + PASSED_OVER),
    match: kept.map((share) => chanceOf(PASSED_OVER) * share),
  };
  for (const [at, object] of shortlist.entries()) {
    verdict.logits[object] = logits[at];
    verdict.match[object] = chanceOf(certainty[at]) * kept[object];
  }
  return verdict;
}

function leaderOf(verdict: Verdict) {
  const { look, logits, match } = verdict;
  const object = highest([...logits.keys()], (each) => logits[each]);
  return { verdict, object, match: match[object], box: look.boxes[look.shortlist.indexOf(object)] };
}

type Leader = ReturnType<typeof leaderOf>;

function scoresOf(chosen: Leader, leaders: readonly Leader[]): number[] {
  const scores = [...softmax(chosen.verdict.logits)];
  for (const { object, match } of leaders) {
    scores[object] = Math.max(scores[object], ALSO_SEEN * match * scores[chosen.object]);
  }
  const total = sum(scores);
  return scores.map((score) => score / total);
}

/** The scores are of the most prominent thing. Each object's match and box are from its own best place. */
export function answerFrom(verdicts: readonly Verdict[], heatMap: HeatMap): JudgedAnswer {
  const boxes = heatMap.map((cells) => hottestCell(cells).box);
  let match = heatMap.map(() => 0);
  for (const { look, match: own } of verdicts) {
    for (const [at, object] of look.shortlist.entries()) {
      if (own[object] > match[object]) boxes[object] = look.boxes[at];
    }
    match = match.map((best, object) => Math.max(best, own[object]));
  }
  const leaders = verdicts.map(leaderOf);
  const chosen = mostProminent(leaders);
  boxes[chosen.object] = chosen.box;
  return {
    scores: scoresOf(chosen, leaders),
    match,
    boxes: boxes.map(([left, top, right, bottom]) => [left, top, right - left, bottom - top]),
    kept: chosen.verdict.look.kept,
  };
}
