/** What is remembered of one instance from frame to frame. */
import { type Corners, longerSide, shifted, stepBetween } from "./boxes.js";
import { type Hit, UNSEEN_ODDS } from "./hits.js";

/** The odds that make a place worth looking at again. They are below even, so that a doubtful thing is watched too. */
export const KEPT_ABOVE = -2;
const SURE_FROM = 1;
const WORTH_CONFIRMING = -1;
/** Of a box's longer side, in a frame. */
const MOVING_FROM = 0.08;
/** The median of three is what no single frame can sway. */
const LOOKS = 3;
/** A place lies in several tiles, and only some of them show it at a size that the scan can see. */
const SCANS = 3;
/** How much of a box's correction is put down to the thing's own motion, and not to noise. */
const SPEED_GAIN = 0.5;

/** Plain data, so that it can cross between the page and the worker. */
export interface Track {
  readonly label: number;
  box: Corners;
  /** Since its last closer look. */
  framesUnseen: number;
  /** Across and down in a frame, apart from the camera's. */
  speed: readonly number[];
  /** Of its last looks, newest first. */
  odds: number[];
  /** Of its last scans: the heat at its place, for each sought object. */
  heats: (readonly number[])[];
}

export function newTrack({ label, odds, box }: Hit, heats: readonly number[], earlierOdds = [UNSEEN_ODDS]): Track {
  return { label, box, framesUnseen: 0, speed: [0, 0], odds: [odds, ...earlierOdds], heats: [heats] };
}

/** The median of its looks, or the lower of two. */
export const oddsOf = ({ odds }: Track): number => [...odds].sort((a, b) => a - b)[Math.floor((odds.length - 1) / 2)];

export const hitOf = (track: Track): Hit => ({ label: track.label, odds: oddsOf(track), box: track.box });

export const heatsOf = ({ heats }: Track): number[] =>
  heats[0].map((_, row) => Math.max(...heats.map((scan) => scan[row])));

export const isGone = ({ odds }: Track): boolean => Math.max(odds[0], odds[1]) < KEPT_ABOVE;

/** Whether it was looked for in this frame, in vain. */
export const isMissed = ({ odds, framesUnseen }: Track): boolean => framesUnseen === 0 && odds[0] < KEPT_ABOVE;

/** Whether it is taken to be there, but its last look did not show it. */
export const isMissing = (track: Track): boolean => track.odds[0] < KEPT_ABOVE && oddsOf(track) > 0;

/** Whether its last two looks disagree, so that the next decides. */
export const isUndecided = ({ odds }: Track): boolean => odds[0] > 0 !== odds[1] > 0;

export const isSure = (track: Track): boolean => oddsOf(track) >= SURE_FROM && track.odds[0] > 0;

/** Whether another look at the same view is unlikely to change what is known of it. */
export function isSettled(track: Track): boolean {
  const isUnconfirmed = track.odds.length < LOOKS && track.odds[0] > WORTH_CONFIRMING;
  const isMoving = track.speed.some((speed) => Math.abs(speed) > MOVING_FROM * longerSide(track.box));
  return !(isUnconfirmed || isMoving || isUndecided(track));
}

/** On to the next frame. `shift` is the camera's. */
export function move(track: Track, shift: readonly number[]): void {
  track.box = shifted(shifted(track.box, shift), track.speed);
  track.framesUnseen++;
}

/** `box` is where the scan puts it. A closer look sees too little round a thing to tell that it has grown. */
export function noteScan(track: Track, heats: readonly number[], box: Corners | undefined): void {
  track.heats = [heats, ...track.heats].slice(0, SCANS);
  if (box) correct(track, box);
}

/** A look that does not show the object says nothing of its box. */
export function noteLook(track: Track, hit: Hit | undefined): void {
  track.odds = [hit?.odds ?? UNSEEN_ODDS, ...track.odds].slice(0, LOOKS);
  if (hit && hit.odds >= KEPT_ABOVE) correct(track, hit.box);
  else track.speed = [0, 0];
  track.framesUnseen = 0;
}

/** It was missed in this frame because it has moved to there. */
export function jump(track: Track, hit: Hit, heats: readonly number[]): void {
  noteScan(track, heats, hit.box);
  track.odds[0] = hit.odds;
}

function correct(track: Track, box: Corners): void {
  const error = stepBetween(track.box, box);
  track.speed = track.speed.map((speed, axis) => speed + (SPEED_GAIN * error[axis]) / Math.max(track.framesUnseen, 1));
  track.box = box;
}
