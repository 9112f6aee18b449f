/** Naming's check on finding, which can be sure of a thing that the frame cuts off, or that was never taught. */
import type { Box, Prediction } from "fewshot-mobile";

import { inShares, overlap, type Seen, type Size } from "./sight.js";

export const SECOND_OPINION = {
  /** Naming denies a thing that it gives a lower match. */
  leastMatch: 0.1,
  /** It looks at few places, so a denial counts only where its own answer overlaps the thing by more than this. */
  samePlaceAbove: 0.3,
  /** A thing that has been out of view for this long is checked afresh. */
  forgetSeconds: 1.5,
} as const;

/** What naming made of a whole picture. */
export interface Naming {
  matches: Record<string, number>;
  /** Of its best answer, in shares of the picture. */
  box: Box | null;
}

export const namingOf = (prediction: Pick<Prediction, "objects" | "box" | keyof Size>): Naming => ({
  matches: Object.fromEntries(Object.entries(prediction.objects).map(([name, { match }]) => [name, match])),
  box: inShares(prediction.box, prediction),
});

const isAt = ({ box }: Seen, place: Box | null) => box && place && overlap(box, place) > SECOND_OPINION.samePlaceAbove;

/** For one stream of frames, or one photo. A thing that naming denies is only "maybe", until naming agrees. */
export class SecondOpinion {
  private readonly verdicts = new Map<string, { isDenied: boolean; seconds: number }>();

  /** Takes what the next frame shows. True if a thing has become sure, so that naming must be heard at once. */
  notices(found: readonly Seen[], seconds: number): boolean {
    for (const [name, verdict] of this.verdicts) {
      if (found.some((each) => each.name === name)) verdict.seconds = seconds;
      else if (seconds - verdict.seconds >= SECOND_OPINION.forgetSeconds) this.verdicts.delete(name);
    }
    return found.some(({ name, isSure }) => isSure && !this.verdicts.has(name));
  }

  /** A thing that has passed once is not denied later. */
  hear(naming: Naming, found: readonly Seen[], seconds: number): void {
    const sure = found.filter((each) => each.isSure);
    for (const { name } of sure) {
      const isOnlyThere = sure.every((each) => each.name !== name || isAt(each, naming.box));
      const isSuspect = this.verdicts.get(name)?.isDenied ?? isOnlyThere;
      const isDenied = isSuspect && naming.matches[name] < SECOND_OPINION.leastMatch;
      this.verdicts.set(name, { isDenied, seconds });
    }
  }

  deniesAny(found: readonly Seen[]): boolean {
    return found.some((each) => each.isSure && this.denies(each));
  }

  /** What is denied comes last, so that a rival for its place is said instead. */
  appliedTo<Thing extends Seen>(found: readonly Thing[]): Thing[] {
    const denied = found.filter((each) => this.denies(each)).map((each) => ({ ...each, isSure: false }));
    return [...found.filter((each) => !this.denies(each)), ...denied];
  }

  private denies({ name }: Seen): boolean {
    return this.verdicts.get(name)?.isDenied ?? false;
  }
}
