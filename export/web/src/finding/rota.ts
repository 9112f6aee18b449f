/** Chooses the tiles that each frame of a stream scans. */
import { highest } from "../support/ranking.js";
import { type Corners, leap, shareInside } from "./boxes.js";
import type { Tile } from "./cutting.js";
import { isMissing, type Track } from "./tracks.js";

export const IN_TILE_ABOVE = 0.8;
/**
 * Frames: one scans round the best track, since only a scan tells that it has grown.
 * One scans nothing, and one takes the next tile in turn, where a copy may be.
 */
const LOCKED_CYCLE = 3;

export interface Rota {
  /** Those that have waited longest come first. */
  inTurn: number[];
  framesLocked: number;
}

/** Those that have waited longest, after one in which a thing has just gone missing. `tracks` are best first. */
export function nextTiles(rota: Rota, tiles: Tile[], tracks: Track[], count: number, isLocked: boolean): Tile[] {
  let first = tracks.filter(isMissing).slice(0, 1);
  rota.framesLocked = isLocked && !first.length ? rota.framesLocked + 1 : 0;
  if (rota.framesLocked) {
    const step = rota.framesLocked % LOCKED_CYCLE;
    first = step === 1 ? [tracks[0]] : [];
    count = step === 2 ? 0 : 1;
  }
  const chosen = [...new Set([...first.map(({ box }) => tileRound(box, tiles)), ...rota.inTurn])].slice(0, count);
  rota.inTurn = [...rota.inTurn.filter((number) => !chosen.includes(number)), ...chosen];
  return chosen.map((number) => tiles[number]);
}

/** The part with the box nearest its middle, or the whole frame if no part holds the box. */
function tileRound(box: Corners, tiles: readonly Tile[]): number {
  const nearest = highest(tiles.slice(1), ({ region }) => -leap(box, region));
  return shareInside(box, nearest.region) > IN_TILE_ABOVE ? tiles.indexOf(nearest) : 0;
}
