/** Keeps up with a stream of frames: looks again where things last were, and scans the rest a part at a time. */
import type { Pixels, Size } from "../photos/pixels.js";
import { highest } from "../support/ranking.js";
import { clipped, type Corners, leap, overlap, shareInside, shifted } from "./boxes.js";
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
import { type Holding, mayRestAt, newHolding, noteLookAt } from "./holding.js";
import { cameraMotion, type EarlierFrames } from "./motion.js";
import { IN_TILE_ABOVE, nextTiles, type Rota } from "./rota.js";
import { rests, type Stillness, stillnessAt, thumbnailOf } from "./stillness.js";
import {
  heatsOf,
  hitOf,
  isGone,
  isMissed,
  isMissing,
  isSettled,
  isSure,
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
const WHOLE_ABOVE = 0.98;
/** Times a box's longer side. */
const LONGEST_JUMP = 3;

/** All that is remembered between frames. The page keeps it, so it outlasts a worker and needs no closing. */
export interface Stream {
  readonly size: Size;
  tracks: Track[];
  rota: Rota;
  earlier: EarlierFrames;
  stillness: Stillness;
  holding: Holding;
  /** Of the latest frame. */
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
  const thumbnail = thumbnailOf(frame);
  stream.stillness = stillnessAt(thumbnail, stream.stillness);
  if (!rests(stream.stillness, stream.rota.inTurn.length)) {
    stream.hits = await new Advance(finder, frame, stream).hits(thumbnail);
  }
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
  const thumbnail = thumbnailOf(frame);
  const rota = { inTurn: [...tiles.keys()], framesLocked: 0 };
  const resting = { stillness: stillnessAt(thumbnail), holding: newHolding(thumbnail, tiles.length) };
  return { hits, stream: { size: frame.size, tracks, rota, earlier, ...resting, hits } };
}

/** The work of one later frame. */
class Advance {
  constructor(
    private readonly finder: Finder,
    private readonly frame: Pixels,
    private readonly stream: Stream,
  ) {}

  async hits(thumbnail: Uint8Array): Promise<Hit[]> {
    const { finder, frame, stream } = this;
    const { shift, earlier } = cameraMotion(stream.earlier, frame);
    stream.earlier = earlier;
    const shares = shift.map((pixels, axis) => pixels / stream.size[axis]);
    if (mayRestAt(stream.holding, thumbnail, shares) && this.canWait(shift)) {
      for (const track of stream.tracks) track.box = shifted(track.box, shift);
      return this.answer(stream.hits);
    }
    this.moveTracks(shift);
    const lookCalls = stream.tracks.length + NEW_PLACES <= QUARTERS ? 1 : 2;
    const everyTile = tilesOf(frame, finder.side);
    const tiles = nextTiles(stream.rota, everyTile, stream.tracks, CALLS_A_FRAME - lookCalls, this.isLocked());
    noteLookAt(stream.holding, thumbnail, tiles.length);
    return this.search(tiles, lookCalls * QUARTERS);
  }

  /** Whether every sought object is surely in view, so that a scan could only find copies. */
  private isLocked(): boolean {
    return new Set(this.stream.tracks.filter(isSure).map(({ label }) => label)).size === this.finder.labels.length;
  }

  /** A steady camera rests by its own rule, which sees smaller changes. */
  private canWait(shift: readonly number[]): boolean {
    const { stillness, holding, tracks } = this.stream;
    if (stillness.isSteady || (holding.tilesOwed && !this.isLocked())) return false;
    return tracks.every((track) => isSettled(track) && this.isInView(shifted(track.box, shift)));
  }

  private isInView(box: Corners): boolean {
    return shareInside(box, [0, 0, ...this.stream.size]) > IN_VIEW_ABOVE;
  }

  private answer(guesses: readonly Hit[]): Hit[] {
    const { tracks, size } = this.stream;
    const hits = tracks.map((track) => ({ ...hitOf(track), box: clipped(track.box, size) }));
    return distinct([...hits, ...guesses.filter((hit) => tracks.every(({ label }) => label !== hit.label))]);
  }

  private async search(tiles: readonly Tile[], looks: number): Promise<Hit[]> {
    const { finder, stream } = this;
    const heatMap = await finder.scan(tiles, stream.size);
    const candidates = tiles.length ? candidatesIn(heatMap) : [];
    for (const track of stream.tracks) this.noteScan(track, tiles, heatMap, candidates);

    const untracked = candidates.filter((candidate) => !this.isTracked(finder.unseen(candidate)));
    const mostNew = Math.max(looks - stream.tracks.length, NEW_PLACES);
    const newPlaces = placesToLook(untracked, finder.looksACall).slice(0, mostNew);
    const inTurn = [...stream.tracks].sort((a, b) => urgencyOf(b) - urgencyOf(a));
    await this.look(inTurn.slice(0, looks - newPlaces.length), newPlaces, heatMap);

    // Of two tracks that have come to rest on one thing, the worse goes.
    stream.tracks = withoutRepeats(stream.tracks.filter((track) => !isGone(track)).sort(bestFirst));
    return this.answer(finder.guesses(candidates));
  }

  private moveTracks(shift: readonly number[]): void {
    const { stream } = this;
    for (const track of stream.tracks) move(track, shift);
    stream.tracks = stream.tracks.filter(({ box }) => this.isInView(box));
    for (const track of stream.tracks) track.box = clipped(track.box, stream.size);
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
