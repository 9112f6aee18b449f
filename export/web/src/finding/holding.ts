/** Tells when a hand-held camera only shakes, and still shows the view that was last looked at. It takes no network. */
import { SAME_WITHIN, SIDE } from "./stillness.js";

/** In cells: how far a part of the view may stray from where the camera's shift puts it. A hand also rolls and nods. */
const REACH = 2;
/** As a share of the frame. Beyond it, too much of the view has never been scanned. */
const MOST_DRIFT = 0.1;
/** In a row. In clutter, a small thing may come or go and leave the view the same. */
const MOST_RESTS = 4;

/** Across and down, as shares of the frame. */
type Shift = readonly number[];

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
  return isExplained(earlier, later, across, down) && isExplained(later, earlier, -across, -down);
}

/** Whether the mean of each 3 by 3 cells lies among the levels that the other has near there, so far across and down. */
function isExplained(picture: Uint8Array, other: Uint8Array, across: number, down: number): boolean {
  for (let row = Math.max(-down, 0) + REACH; row < SIDE - Math.max(down, 0) - REACH; row++) {
    for (let column = Math.max(-across, 0) + REACH; column < SIDE - Math.max(across, 0) - REACH; column++) {
      for (let channel = 0; channel < 3; channel++) {
        const { sum } = levelsRound(picture, row, column, channel, 1);
        const { least, most } = levelsRound(other, row + down, column + across, channel, REACH);
        if (sum < 9 * (least - SAME_WITHIN) || sum > 9 * (most + SAME_WITHIN)) return false;
      }
    }
  }
  return true;
}

function levelsRound(cells: Uint8Array, row: number, column: number, channel: number, reach: number) {
  const levels = { sum: 0, least: 255, most: 0 };
  for (let y = row - reach; y <= row + reach; y++) {
    for (let x = column - reach; x <= column + reach; x++) {
      const level = cells[3 * (y * SIDE + x) + channel];
      levels.sum += level;
      levels.least = Math.min(levels.least, level);
      levels.most = Math.max(levels.most, level);
    }
  }
  return levels;
}
