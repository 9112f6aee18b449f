/** Leads a person to one object: which way it lies, how far, and where it last was. */
import type { Box } from "fewshot-mobile";

import { middleOf, type Sight, sizeOf, type Tint } from "./sight.js";
import { Trail } from "./trail.js";

export type Direction = "left" | "right" | "up" | "down" | "ahead";
export type Distance = "far" | "midway" | "near";

export interface Bearing {
  direction: Direction;
  distance: Distance;
}

export interface Cue {
  state: "looking" | "absent" | "dark" | "lost" | "maybe" | "sure";
  /** Where it is, or where it was lost. A model that does not locate gives none. */
  bearing?: Bearing;
  /** Only while it is in view. */
  box?: Box;
}

/** Lengths are shares of the view, and times are seconds. */
export const GUIDE = {
  /** How far from the middle still counts as ahead. A quarter of the thing's own side does too. */
  slack: 0.15,
  farBelow: 0.2,
  /** What a thing within reach fills. */
  nearFrom: 0.55,
  /** A thing must pass back over one of those lines by this much, so that a shaking hand does not change the words. */
  margin: 0.05,
  /** Before this, it is too early to say that a thing is not there. */
  lookingSeconds: 1.5,
  /** Any longer, and a person who turns that way turns far past it. */
  lostSeconds: 3,
  /** In levels of any channel: how much the middle of the view may change and still be the thing. */
  tintWithin: 40,
  tintSeconds: 1,
  overfilledSeconds: 15,
} as const;

function directionOf(box: Box, before?: Direction): Direction {
  const [right, down] = middleOf(box).map((share) => share - 0.5);
  const margin = before === "ahead" ? GUIDE.margin : 0;
  const beyond = (offset: number, side: number) => Math.abs(offset) - Math.max(GUIDE.slack, side / 4) - margin;
  const [across, along] = [beyond(right, box[2]), beyond(down, box[3])];
  if (across <= 0 && along <= 0) return "ahead";
  const [sideways, upright] = [right < 0 ? "left" : "right", down < 0 ? "up" : "down"] as const;
  // One way is finished before the other is begun.
  if (before === upright && along > 0) return upright;
  if (before === sideways && across > 0) return sideways;
  return across >= along ? sideways : upright;
}

function distanceOf(box: Box, before?: Distance): Distance {
  if (sizeOf(box) >= GUIDE.nearFrom - (before === "near" ? GUIDE.margin : 0)) return "near";
  return sizeOf(box) < GUIDE.farBelow + (before === "far" ? GUIDE.margin : 0) ? "far" : "midway";
}

export const isHere = (bearing?: Bearing): boolean => bearing?.direction === "ahead" && bearing.distance === "near";

/** The last frame that surely showed the thing right in front. */
interface Arrival {
  cue: Cue;
  size: number;
  tint: Tint;
  seconds: number;
  /** When the view last had that tint. */
  alike: number;
}

export class Guide {
  private readonly trail = new Trail();
  private cue: Cue = { state: "looking" };
  private started?: number;
  private arrival?: Arrival;
  /** Its time is that of the frame after, so that however slowly frames come, one says that the thing is lost. */
  private lastSure?: { bearing?: Bearing; seconds: number };

  /** `sight.seen` holds the instances of the one object that is sought. */
  push(sight: Sight, seconds: number): Cue {
    this.started ??= seconds;
    if (this.cue.state === "sure") this.lastSure = { bearing: this.cue.bearing, seconds };
    this.trail.push(sight.seen, seconds);
    this.cue = this.overfilled(sight, seconds) ?? this.inView(sight, seconds) ?? this.outOfView(sight, seconds);
    return this.cue;
  }

  /**
   * A thing that overfills the view is not found, or only a part of it is. It is taken to be there for as long as the
   * middle of the view keeps its colour, which turning away changes.
   */
  private overfilled({ tint }: Sight, seconds: number): Cue | undefined {
    const [arrival, { latest }] = [this.arrival, this.trail];
    if (!arrival) return undefined;
    if (tint.every((level, channel) => Math.abs(level - arrival.tint[channel]) <= GUIDE.tintWithin)) {
      arrival.alike = seconds;
    }
    const isFoundWhole = latest?.isSure && latest.box && sizeOf(latest.box) >= arrival.size / 2;
    const isOver = seconds - arrival.alike >= GUIDE.tintSeconds || seconds - arrival.seconds >= GUIDE.overfilledSeconds;
    if (isFoundWhole || isOver) this.arrival = undefined;
    return this.arrival?.cue;
  }

  private inView({ tint }: Sight, seconds: number): Cue | undefined {
    const { isInView, isSure, latest, box } = this.trail;
    if (!isInView) return undefined;
    // A frame that misses it changes nothing, so a thing that leaves is not called doubtful on its way out.
    if (!latest) return this.cue;
    const state = isSure ? "sure" : "maybe";
    if (!box) return { state };
    const before = this.cue.box && this.cue.bearing;
    const bearing = { direction: directionOf(box, before?.direction), distance: distanceOf(box, before?.distance) };
    const cue = { state, bearing, box } as const;
    if (isSure && latest.isSure && isHere(bearing)) {
      this.arrival = { cue, size: sizeOf(box), tint, seconds, alike: seconds };
    }
    return cue;
  }

  private outOfView({ reason }: Sight, seconds: number): Cue {
    if (reason === "dark") return { state: "dark" };
    if (this.lastSure?.bearing && seconds - this.lastSure.seconds < GUIDE.lostSeconds) {
      return { state: "lost", bearing: this.lastSure.bearing };
    }
    const isEarly = this.cue.state === "looking" && seconds - (this.started ?? seconds) < GUIDE.lookingSeconds;
    return { state: isEarly ? "looking" : "absent" };
  }
}

/** Pulses come from the thing's side, faster and higher as it nears the middle and grows. A doubt halves their rate. */
export function signalFor({ state, box }: Cue) {
  if (state !== "sure" && state !== "maybe") return undefined;
  const [right, down] = box ? middleOf(box).map((share) => share - 0.5) : [0, 0];
  const centred = 1 - 2 * Math.max(Math.abs(right), Math.abs(down));
  const nearness = box ? 0.7 * centred + 0.3 * Math.min(1, sizeOf(box) / GUIDE.nearFrom) : 0.5;
  return {
    pulse: { pitch: 440 * 2 ** (1.5 * nearness), pan: 2 * right, milliseconds: Math.round(20 + 50 * nearness) },
    period: (0.9 - 0.72 * nearness) * (state === "maybe" ? 2 : 1),
  };
}
