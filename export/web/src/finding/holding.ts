/** Tells when a hand-held camera only shakes, and still shows the view that was last looked at. It takes no network. */
import { inRisingOrder } from "../support/ranking.js";
import { SAME_WITHIN, SIDE } from "./stillness.js";

/** In cells: how far a part of the view may stray from where the camera's shift and roll put it. A hand also nods. */
const REACH = 2;
/** In radians. The camera's is the one that fits the whole view best, so a thing that moves passes for no roll. */
const ROLLS = [0, 1 / 24, -1 / 24, 1 / 12, -1 / 12];
/** As a share of the frame. Beyond it, too much of the view has never been scanned. */
const MOST_DRIFT = 0.1;
/** In a row. In clutter, a small thing may come or go and leave the view the same. */
const MOST_RESTS = 4;

/** Across and down, as shares of the frame. */
type Shift = readonly number[];

/** Where the levels of one place start, in one thumbnail and in another. */
type Pair = readonly [here: number, there: number];

export interface Holding {
  readonly tiles: number;
  /** How many more must be scanned for the scan to have come round in this view. */
  tilesOwed: number;
  lookedAt: Uint8Array;
  rests: number;
  sinceLook: Shift;
  sinceNewView: Shift;
}

export function newHolding(first: Uint8Array, tiles: number): Holding {
  return { tiles, tilesOwed: tiles, lookedAt: first, rests: 0, sinceLook: [0, 0], sinceNewView: [0, 0] };
}

/** On to the next frame. Unless `noteLookAt` follows, it counts as a rest. */
export function mayRestAt(holding: Holding, thumbnail: Uint8Array, shift: Shift): boolean {
  holding.rests++;
  holding.sinceLook = shift.map((share, axis) => holding.sinceLook[axis] + share);
  holding.sinceNewView = shift.map((share, axis) => holding.sinceNewView[axis] + share);
  const hasDrifted = holding.sinceNewView.some((share) => Math.abs(share) > MOST_DRIFT);
  if (hasDrifted || !isSameView(holding.lookedAt, thumbnail, holding.sinceLook)) {
    holding.sinceNewView = [0, 0];
    holding.tilesOwed = holding.tiles;
    return false;
  }
  return holding.rests <= MOST_RESTS;
}

export function noteLookAt(holding: Holding, thumbnail: Uint8Array, tilesScanned: number): void {
  holding.lookedAt = thumbnail;
  holding.rests = 0;
  holding.sinceLook = [0, 0];
  holding.tilesOwed = Math.max(holding.tilesOwed - tilesScanned, 0);
}

function isSameView(earlier: Uint8Array, later: Uint8Array, shift: Shift): boolean {
  // Shifts come in half cells. The extra quarter keeps rounding errors from deciding which way those go.
  const [across, down] = shift.map((share) => Math.floor(share * SIDE + 0.75));
  const misfits = ROLLS.map((each) => misfit(earlier, later, pairsOf(across, down, each)));
  const roll = ROLLS[inRisingOrder(misfits)[0]];
  return (
    isExplained(earlier, later, pairsOf(across, down, roll)) &&
    isExplained(later, earlier, pairsOf(-across, -down, -roll))
  );
}

/** Of the cells that lie `REACH` or more from the edge in both. */
function pairsOf(across: number, down: number, roll: number): Pair[] {
  const sway = (step: number) => Math.round(roll * (step - (SIDE - 1) / 2));
  const pairs: Pair[] = [];
  for (let row = REACH; row < SIDE - REACH; row++) {
    for (let column = REACH; column < SIDE - REACH; column++) {
      const otherRow = row + down + sway(column);
      const otherColumn = column + across - sway(row);
      if (Math.min(otherRow, otherColumn) < REACH || Math.max(otherRow, otherColumn) >= SIDE - REACH) continue;
      pairs.push([3 * (row * SIDE + column), 3 * (otherRow * SIDE + otherColumn)]);
    }
  }
  return pairs;
}

function misfit(picture: Uint8Array, other: Uint8Array, pairs: readonly Pair[]): number {
  let total = 0;
  for (const [here, there] of pairs) {
    for (let channel = 0; channel < 3; channel++) total += Math.abs(picture[here + channel] - other[there + channel]);
  }
  return total / Math.max(pairs.length, 1);
}

/** Whether the mean of each 3 by 3 cells lies among the levels that the other has near there. */
function isExplained(picture: Uint8Array, other: Uint8Array, pairs: readonly Pair[]): boolean {
  for (const [here, there] of pairs) {
    for (let channel = 0; channel < 3; channel++) {
      const { sum } = levelsRound(picture, here + channel, 1);
      const { least, most } = levelsRound(other, there + channel, REACH);
      if (sum < 9 * (least - SAME_WITHIN) || sum > 9 * (most + SAME_WITHIN)) return false;
    }
  }
  return true;
}

function levelsRound(cells: Uint8Array, middle: number, reach: number) {
  const levels = { sum: 0, least: 255, most: 0 };
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const level = cells[middle + 3 * (y * SIDE + x)];
      levels.sum += level;
      levels.least = Math.min(levels.least, level);
      levels.most = Math.max(levels.most, level);
    }
  }
  return levels;
}
