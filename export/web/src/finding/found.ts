/** Finding, as a page sees it. */
import type { Photo } from "../photos/snapshot.js";
import type { Box } from "../prediction.js";

/** One instance of a taught object in a scene, with the keys of `fsm find --json`. */
export interface Found {
  readonly name: string;
  /** From 0 to 1: how sure it is that this object is at this place. */
  readonly match: number;
  readonly box: Box;
}

export interface FindOptions {
  /** The objects to seek. Left out, all of them. The others still compete for a place. */
  names?: string | Iterable<string>;
  /** The least match to list, from 0 to 1 and by default the profile's. At 0, each object has at least its best guess. */
  strictness?: number;
}

/** Finds things in one stream of frames, for much less work than a `find` in each. Each stream needs its own. */
export interface Follower {
  /**
   * What is in the next frame, best first.
   *
   * The first frame is searched in full, and so is one of a new size, and the first after what is taught has changed.
   * After that a match is the median of three frames', so it takes two to announce a thing and two to drop it.
   */
  see(frame: Photo): Promise<Found[]>;
}
