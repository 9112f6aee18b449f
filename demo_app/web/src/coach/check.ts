/** The check that ends teaching: is the thing still found from further away? */
import { type Seen, sizeOf } from "./sight.js";
import { Trail } from "./trail.js";

export type Verdict = "looking" | "tooNear" | "passed" | "failed";

export const CHECK = {
  /** The share of the view under which a thing is far enough away. */
  farBelow: 0.4,
  /** How long it may go unfound, in frames that are fit to show it. */
  seconds: 8,
  /** A slow frame counts for no more than this, so that a slow phone gets several tries. */
  longestFrameSeconds: 1,
} as const;

export class Check {
  private readonly trail = new Trail();
  private missedSeconds = 0;
  private lastFrame?: number;

  /** `seen` holds the instances of the thing. A frame that is dark or blank is not fit. */
  push(seen: readonly Seen[], isFit: boolean, seconds: number): Verdict {
    const elapsed = Math.min(seconds - (this.lastFrame ?? seconds), CHECK.longestFrameSeconds);
    this.lastFrame = seconds;
    this.trail.push(seen, seconds);
    const { isSure, latest } = this.trail;
    if (isSure && latest?.isSure) {
      this.missedSeconds = 0;
      return latest.box && sizeOf(latest.box) >= CHECK.farBelow ? "tooNear" : "passed";
    }
    if (isFit) this.missedSeconds += elapsed;
    return this.missedSeconds >= CHECK.seconds ? "failed" : "looking";
  }
}
