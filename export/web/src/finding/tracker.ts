/** Keeps up with a stream of frames: looks again where things last were, and scans the rest a part at a time. */
import type { Pixels, Size } from "../photos/pixels.js";
import { highest } from "../support/ranking.js";
import { clipped, type Corners, longerSide, overlap, shareInside, stepBetween } from "./boxes.js";
import {
  type Candidate,
  candidatesIn,
  heatAt,
  type HeatMap,
  placesToLook,
  SAME_CROP_ABOVE,
  STRONG_HEAT,
} from "./candidates.js";
import { type Tile, tilesOf } from "./cutting.js";
import type { Finder } from "./finder.js";
import { QUARTERS } from "./graphs.js";
import { areOne, distinct, type Hit, withoutRepeats } from "./hits.js";
import { cameraMotion, type EarlierFrames } from "./motion.js";
import { rests, type Stillness, stillnessAt } from "./stillness.js";
import {
  heatsOf,
  hitOf,
  isGone,
  isMissed,
  isMissing,
  isUndecided,
  jump,
  KEPT_ABOVE,
  move,
  newTrack,
  noteLook,
  noteScan,
  oddsOf,
  type Track,
} from "./tracks.js";

/** Of the trunk, shared between tiles and closer looks. */
const CALLS_A_FRAME = 3;
/** The looks of a frame that tracks may not take, so that a crowded scene still lets things enter. */
const NEW_PLACES = 2;
const IN_VIEW_ABOVE = 0.25;
const IN_TILE_ABOVE = 0.8;
const WHOLE_ABOVE = 0.98;
/** Times a box's longer side. */
const LONGEST_JUMP = 3;

/** All that is remembered between frames. The page keeps it, so it outlasts a worker and needs no closing. */
export interface Stream {
  readonly size: Size;
  tracks: Track[];
  /** Those that have waited longest come first. */
  tilesInTurn: number[];
  earlier: EarlierFrames;
  stillness: Stillness;
  /** Of the latest frame that was looked at. */
  hits: Hit[];
}

export interface Followed {
  /** Best first, with at least one for each sought object. */
  hits: Hit[];
  stream: Stream;
}

/** The first frame, and one of a new size, is searched in full. `stream` is used up: go on from the one that is given back. */
export async function follow(finder: Finder, frame: Pixels, stream: Stream | undefined): Promise<Followed> {
  if (!stream?.size.every((side, axis) => side === frame.size[axis])) return start(finder, frame);
  stream.stillness = stillnessAt(frame, stream.stillness);
  if (!rests(stream.stillness, stream.tilesInTurn.length))
    stream.hits = await new Advance(finder, frame, stream).hits();
  return { hits: stream.hits, stream };
}

async function start(finder: Finder, frame: Pixels): Promise<Followed> {
  const tiles = tilesOf(frame, finder.side);
  const heatMap = await finder.scan(tiles, frame.size);
  const hits = await finder.verify(frame, heatMap);
  const tracks = hits
    .filter(({ odds }) => odds >= KEPT_ABOVE)
    .map((hit) => newTrack(hit, heatAt(heatMap, hit.box), [hit.odds, hit.odds]));
  const { earlier } = cameraMotion([], frame);
  const stillness = stillnessAt(frame);
  return { hits, stream: { size: frame.size, tracks, tilesInTurn: [...tiles.keys()], earlier, stillness, hits } };
}

/** The work of one later frame. */
class Advance {
  constructor(
    private readonly finder: Finder,
    private readonly frame: Pixels,
    private readonly stream: Stream,
  ) {}

  async hits(): Promise<Hit[]> {
    const { finder, stream } = this;
    this.moveTracks();
    const lookCalls = stream.tracks.length + NEW_PLACES <= QUARTERS ? 1 : 2;
    const tiles = this.nextTiles(CALLS_A_FRAME - lookCalls);
    const heatMap = await finder.scan(tiles, stream.size);
    const candidates = candidatesIn(heatMap);
    for (const track of stream.tracks) this.noteScan(track, tiles, heatMap, candidates);

    const looks = lookCalls * QUARTERS;
    const untracked = candidates.filter((candidate) => !this.isTracked(finder.unseen(candidate)));
    const mostNew = Math.max(looks - stream.tracks.length, NEW_PLACES);
    const newPlaces = placesToLook(untracked, finder.looksACall).slice(0, mostNew);
    const inTurn = [...stream.tracks].sort((a, b) => urgencyOf(b) - urgencyOf(a));
    await this.look(inTurn.slice(0, looks - newPlaces.length), newPlaces, heatMap);

    // Of two tracks that have come to rest on one thing, the worse goes.
    stream.tracks = withoutRepeats(stream.tracks.filter((track) => !isGone(track)).sort(bestFirst));
    const guesses = finder.guesses(candidates).filter((hit) => stream.tracks.every(({ label }) => label !== hit.label));
    return distinct([...stream.tracks.map(hitOf), ...guesses]);
  }

  private moveTracks(): void {
    const { stream } = this;
    const { shift, earlier } = cameraMotion(stream.earlier, this.frame);
    stream.earlier = earlier;
    for (const track of stream.tracks) move(track, shift);
    stream.tracks = stream.tracks.filter(({ box }) => shareInside(box, [0, 0, ...stream.size]) > IN_VIEW_ABOVE);
    for (const track of stream.tracks) track.box = clipped(track.box, stream.size);
  }

  /** The tiles that have waited longest, after one in which a thing has just gone missing. */
  private nextTiles(count: number): Tile[] {
    const { stream } = this;
    const tiles = tilesOf(this.frame, this.finder.side);
    const missing = stream.tracks.find(isMissing);
    const first = missing ? [tileRound(missing.box, tiles)] : [];
    const chosen = [...new Set([...first, ...stream.tilesInTurn])].slice(0, count);
    stream.tilesInTurn = [...stream.tilesInTurn.filter((number) => !chosen.includes(number)), ...chosen];
    return chosen.map((number) => tiles[number]);
  }

  private noteScan(track: Track, tiles: readonly Tile[], heatMap: HeatMap, candidates: readonly Candidate[]): void {
    const share = Math.max(...tiles.map(({ region }) => shareInside(track.box, region)));
    if (share <= IN_TILE_ABOVE) return;
    const strong = candidates.filter((each) => each.heat >= STRONG_HEAT && areOne(this.finder.unseen(each), track));
    const isSeenWhole = share > WHOLE_ABOVE && strong.length > 0;
    const closest = isSeenWhole ? highest(strong, ({ box }) => overlap(box, track.box)) : undefined;
    noteScan(track, heatAt(heatMap, track.box), closest?.box);
  }

  private isTracked(hit: Hit): boolean {
    return this.stream.tracks.some(
      (track) => overlap(track.box, hit.box) > SAME_CROP_ABOVE || (areOne(hit, track) && !isMissing(track)),
    );
  }

  private async look(tracks: readonly Track[], newPlaces: readonly Corners[], heatMap: HeatMap): Promise<void> {
    const heats = [...tracks.map(heatsOf), ...newPlaces.map((place) => heatAt(heatMap, place))];
    const looks = await this.finder.look(this.frame, [...tracks.map(({ box }) => box), ...newPlaces]);
    const hits = looks.map((look, at) => this.finder.hitsOf(look, heats[at]));
    for (const [at, track] of tracks.entries()) {
      const own = hits[at].find(({ label }) => label === track.label);
      noteLook(track, own);
    }
    const promising = hits
      .flatMap((own, at) => own.map((hit) => ({ hit, heats: heats[at] })))
      .filter(({ hit }) => hit.odds >= KEPT_ABOVE)
      .sort((a, b) => b.hit.odds - a.hit.odds);
    for (const each of promising) this.takeIn(each.hit, each.heats);
  }

  /** A hit is a known thing, or one that was missed because it has moved, or else a new one. */
  private takeIn(hit: Hit, heats: readonly number[]): void {
    const { tracks } = this.stream;
    if (tracks.some((track) => areOne(hit, track) && !isMissed(track))) return;
    const distanceOf = ({ box }: Track) => leap(box, hit.box);
    const near = tracks.filter(
      (track) => track.label === hit.label && isMissed(track) && distanceOf(track) < LONGEST_JUMP,
    );
    const nearest = near.sort((a, b) => distanceOf(a) - distanceOf(b)).at(0);
    if (nearest) jump(nearest, hit, heats);
    else tracks.push(newTrack(hit, heats));
  }
}

const bestFirst = (a: Track, b: Track): number => oddsOf(b) - oddsOf(a);

const urgencyOf = (track: Track): number => track.framesUnseen + (isUndecided(track) ? 2 : 0);

/** From one middle to the other, in longer sides of the first box. */
const leap = (start: Corners, end: Corners): number =>
  Math.hypot(...stepBetween(start, end)) / Math.max(longerSide(start), 1);

/** The part with the box nearest its middle, or the whole frame if no part holds the box. */
function tileRound(box: Corners, tiles: readonly Tile[]): number {
  const nearest = highest(tiles.slice(1), ({ region }) => -leap(box, region));
  return shareInside(box, nearest.region) > IN_TILE_ABOVE ? tiles.indexOf(nearest) : 0;
}
