/** From each object's heat map to the few places that are worth a closer look. Heats are logits. */
import { highest } from "../support/ranking.js";
import { type Corners, middle, overlap } from "./boxes.js";

export const LEAST_HEAT = -4;
export const STRONG_HEAT = 1;
export const SAME_CROP_ABOVE = 0.6;
const COLD = LEAST_HEAT - 1;
/** Of each object's best candidate, so that copies of one thing do not crowd out the others. */
const HEAD_START = 1.5;
/** Of the trunk, for closer looks. */
const USUAL_CALLS = 2;
const MOST_LOOKS = 48;
const MOST_COPIES = 12;
/** Of all objects together. */
const WEAK_RUNNERS_UP = 16;
const VOTES_ABOVE = 0.4;
const SAME_THING_ABOVE = 0.3;

/** Is an object at one cell of a picture, and what is its box? */
export interface Cell {
  heat: number;
  box: Corners;
}

/** For each sought object, the cells that were scanned. Those that `coldestThatCounts` rules out may be left out. */
export type HeatMap = readonly (readonly Cell[])[];

export interface Candidate extends Cell {
  /** Its object's place in the heat map. */
  row: number;
  isBest: boolean;
}

/** A colder cell changes no result, and nearly all cells are colder. */
export const coldestThatCounts = (hottest: number): number => Math.min(COLD, hottest);

/** For each object, the most heat of a cell that puts it about there. */
export const heatAt = (heatMap: HeatMap, place: Corners): number[] =>
  heatMap.map((cells) =>
    cells.reduce((most, { heat, box }) => (heat > most && overlap(box, place) > SAME_THING_ABOVE ? heat : most), COLD),
  );

const promiseOf = ({ heat, isBest }: Candidate): number => heat + (isBest ? HEAD_START : 0);

/** Every object has at least one. The most promising come first. */
export function candidatesIn(heatMap: HeatMap): Candidate[] {
  const peaks = heatMap.map((cells, row) => [...peaksOf(cells)].map((peak, at) => ({ ...peak, row, isBest: !at })));
  const runnersUp = peaks
    .flatMap((own) => own.slice(1))
    .sort((a, b) => b.heat - a.heat)
    .filter(({ heat }, count) => count < WEAK_RUNNERS_UP || heat >= STRONG_HEAT);
  return [...peaks.map(([best]) => best), ...runnersUp].sort((a, b) => promiseOf(b) - promiseOf(a));
}

/** Candidates of different objects at one place share a look. */
export function placesToLook(candidates: readonly Candidate[], looksACall: number): Corners[] {
  const places: Corners[] = [];
  for (const candidate of candidates) {
    // Past the usual number of calls, only a strong candidate is worth another.
    const needsCall = places.length >= USUAL_CALLS * looksACall && places.length % looksACall === 0;
    if (places.length === MOST_LOOKS || (needsCall && promiseOf(candidate) < STRONG_HEAT)) break;
    const isNew = places.every((place) => overlap(place, candidate.box) < SAME_CROP_ABOVE);
    if (isNew && candidate.heat >= LEAST_HEAT) places.push(candidate.box);
  }
  return places;
}

/** One object's peaks, hottest first. There is at least one. */
export function* peaksOf(cells: readonly Cell[]): Generator<Cell, void> {
  const hottestOf = (some: readonly Cell[]) => highest(some, ({ heat }) => heat);
  const least = Math.min(LEAST_HEAT, hottestOf(cells).heat);
  const warm = cells.filter(({ heat }) => heat >= least);
  let free = warm;
  for (let count = 0; count < MOST_COPIES && free.length; count++) {
    const peak = hottestOf(free);
    const isVoter = (cell: Cell) => cell === peak || overlap(cell.box, peak.box) > VOTES_ABOVE;
    const box = votedBox(warm.filter(isVoter), peak.heat);
    yield { heat: peak.heat, box };
    const isInside = (cell: Cell) => middle(cell.box).every((at, axis) => at > box[axis] && at < box[axis + 2]);
    free = free.filter((cell) => !isVoter(cell) && !isInside(cell) && overlap(cell.box, box) <= SAME_THING_ABOVE);
  }
}

function votedBox(voters: readonly Cell[], peak: number): Corners {
  const sums = [0, 0, 0, 0];
  let total = 0;
  for (const { heat, box } of voters) {
    const vote = Math.exp(Math.min(heat - peak, 0));
    for (let edge = 0; edge < 4; edge++) sums[edge] += vote * box[edge];
    total += vote;
  }
  return sums.map((sum) => sum / total);
}
