/** One object from frame to frame: whether it is in view, how surely, and where. */
import { type Box, Smoother } from "fewshot-mobile";

import { middleOf, type Seen } from "./sight.js";

/** A sure thing moves further than this share of the view only to a sure sighting, and after a frame that missed it. */
export const LONGEST_STEP = 0.25;

const NAME = "it";

/** By the library's rule, so no single frame announces a thing or drops it. */
function holds(smoother: Smoother, vote: boolean, seconds: number): boolean {
  const frame = { label: vote ? NAME : null, scores: { [NAME]: 1 }, objects: { [NAME]: { match: 1, box: null } } };
  return smoother.push(frame, seconds).state === "object";
}

function distance(from: Box | null, to: Box | null): number {
  if (!from || !to) return 0;
  const [[x, y], [otherX, otherY]] = [middleOf(from), middleOf(to)];
  return Math.hypot(x - otherX, y - otherY);
}

export class Trail {
  isInView = false;
  isSure = false;
  /** The instance that it followed in the latest frame, if any. */
  latest: Seen | undefined;
  /** Where it was last seen. */
  box: Box | null = null;
  private readonly anySighting = new Smoother();
  private readonly sureSighting = new Smoother();

  /** `instances` are this object's, best first. */
  push(instances: readonly Seen[], seconds: number): void {
    this.latest = this.choose(instances);
    if (this.latest) this.box = this.latest.box;
    this.isInView = holds(this.anySighting, this.latest !== undefined, seconds);
    this.isSure = holds(this.sureSighting, this.latest?.isSure ?? false, seconds);
  }

  /** Of two copies it keeps to the one that it has been following. */
  private choose(instances: readonly Seen[]): Seen | undefined {
    const step = ({ box }: Seen) => (this.isInView ? distance(this.box, box) : 0);
    const wasMissed = this.latest === undefined;
    const allowed = instances
      .filter((each) => !this.isSure || step(each) <= LONGEST_STEP || (each.isSure && wasMissed))
      .sort((a, b) => step(a) - step(b));
    return allowed.find((each) => each.isSure) ?? allowed[0];
  }
}
