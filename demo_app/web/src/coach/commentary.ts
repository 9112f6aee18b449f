/** Decides what Recognise says of a view, and when that is worth saying. */
import type { Box, Reason } from "fewshot-mobile";

import { GUIDE } from "./guide.js";
import { middleOf, overlap, type Seen, type Sight, sizeOf } from "./sight.js";
import { Trail } from "./trail.js";

export type Place = "left" | "middle" | "right";

export interface Mention extends Seen {
  place: Place | null;
}

/** With no things and no help, the view shows none of the person's things. */
export interface Summary {
  /** Each name once, from left to right. */
  things: readonly Mention[];
  help: "dark" | "blurred" | "same" | "far" | null;
}

/** Lengths are shares of the view, and times are seconds. */
export const COMMENTARY = {
  /** How far from the middle still counts as the middle. */
  middle: 0.15,
  /** A thing must pass back over that line by this much to change its place. */
  margin: 0.05,
  /** Two names whose boxes overlap by more than this are rivals for one thing. */
  rivalsAbove: 0.5,
  /** How long a new doubtful thing must stay before it is said. It often becomes sure meanwhile. */
  maybeSeconds: 0.75,
  /** How long any other change must last, except a new sure thing, which is said at once. */
  settleSeconds: 1.5,
  /** The time that is left for saying each thing of a sentence, before the next sentence. */
  sayingSeconds: 1.25,
} as const;

function placeOf(box: Box | null, before?: Place | null): Place | null {
  if (!box) return null;
  const right = middleOf(box)[0] - 0.5;
  const side = right < 0 ? "left" : "right";
  const margin = before === "middle" ? COMMENTARY.margin : before === side ? -COMMENTARY.margin : 0;
  return Math.abs(right) <= COMMENTARY.middle + margin ? "middle" : side;
}

function helpFor(things: readonly Seen[], reason: Reason | null): Summary["help"] {
  if (things.some((thing) => thing.isSure)) return null;
  if (reason === "dark" || reason === "blurred") return reason;
  if (!things.length) return null;
  const isNear = things.every(({ box }) => box && sizeOf(box) >= GUIDE.nearFrom);
  return reason === "ambiguous" || isNear ? "same" : "far";
}

const areRivals = (a: Seen, b: Seen) =>
  a.name === b.name || !a.box || !b.box || overlap(a.box, b.box) > COMMENTARY.rivalsAbove;

const ORDER = ["left", "middle", "right", null];

/** Of one photo. `seen` is best first, and `before` is what was made of the frame before. */
export function summaryOf({ seen, reason }: Pick<Sight, "seen" | "reason">, before: readonly Mention[] = []): Summary {
  const things: Mention[] = [];
  for (const each of seen) {
    if (things.some((better) => areRivals(better, each))) continue;
    things.push({ ...each, place: placeOf(each.box, before.find(({ name }) => name === each.name)?.place) });
  }
  const across = ({ box }: Seen) => (box ? middleOf(box)[0] : 0);
  things.sort((a, b) => ORDER.indexOf(a.place) - ORDER.indexOf(b.place) || across(a) - across(b));
  return { things, help: helpFor(things, reason) };
}

/** The things, and the other places where one of them is surely seen. */
export function withCopies(things: readonly Seen[], seen: readonly Seen[]): Seen[] {
  const isCopy = ({ name, isSure, box }: Seen) =>
    isSure &&
    things.some((thing) => thing.name === name) &&
    things.every((thing) => box && thing.box && overlap(box, thing.box) === 0);
  return [...things, ...seen.filter(isCopy)];
}

/** Equal for two summaries that would tell a listener the same. */
const gistOf = ({ things, help }: Summary): string =>
  JSON.stringify(things.length ? things.map(({ name, isSure, place }) => [name, isSure, place]).sort() : help);

export interface Comment {
  /** What to show. Null while it is too early to say that nothing is there. */
  summary: Summary | null;
  /** Whether to say it. */
  isNews: boolean;
}

export class Commentary {
  private readonly trails = new Map<string, Trail>();
  private things: readonly Mention[] = [];
  private current = { gist: "", since: 0 };
  private said?: { summary: Summary; seconds: number };
  /** When a frame was last each of these. */
  private readonly last = { dark: -Infinity, ambiguous: -Infinity, sharp: -Infinity };

  push(sight: Sight, seconds: number): Comment {
    const seen = this.steadyThings(sight, seconds);
    const summary = summaryOf({ seen, reason: this.steadyReason(sight.reason, seconds) }, this.things);
    this.things = summary.things;
    const gist = gistOf(summary);
    if (gist !== this.current.gist) this.current = { gist, since: seconds };
    const isSettled = seconds - this.current.since >= this.waitFor(summary);
    const isNews = isSettled && this.isWorthSaying(summary, seconds);
    if (isNews) this.said = { summary, seconds };
    return { summary: isSettled || summary.things.length ? summary : null, isNews };
  }

  /** Those that this frame shows come first, best first. A thing that was sure stays so while it is in view. */
  private steadyThings({ seen }: Sight, seconds: number): Seen[] {
    const names = new Set([...seen.map(({ name }) => name), ...this.trails.keys()]);
    return [...names].flatMap((name) => {
      const trail = this.trails.get(name) ?? this.newTrail(name);
      trail.push(
        seen.filter((each) => each.name === name),
        seconds,
      );
      const wasSure = this.things.some((thing) => thing.name === name && thing.isSure);
      return trail.isInView ? [{ name, isSure: trail.isSure || wasSure, box: trail.box }] : [];
    });
  }

  private newTrail(name: string): Trail {
    const trail = new Trail();
    this.trails.set(name, trail);
    return trail;
  }

  /** One dark frame is enough to withhold "none of your things". Blur comes with every move, so it must last. */
  private steadyReason(reason: Reason | null, seconds: number): Reason | null {
    if (reason === "dark" || reason === "ambiguous") this.last[reason] = seconds;
    if (reason !== "blurred") this.last.sharp = seconds;
    const isRecent = (time: number) => seconds - time < COMMENTARY.settleSeconds;
    if (isRecent(this.last.dark)) return "dark";
    if (!isRecent(this.last.sharp)) return "blurred";
    return isRecent(this.last.ambiguous) ? "ambiguous" : null;
  }

  private waitFor({ things }: Summary): number {
    const said = this.said?.summary.things ?? [];
    const fresh = things.filter(({ name, isSure }) => !said.some((old) => old.name === name && old.isSure >= isSure));
    if (!fresh.length) return COMMENTARY.settleSeconds;
    return fresh.some((thing) => thing.isSure) ? 0 : COMMENTARY.maybeSeconds;
  }

  /** A name is said only on a frame that shows it, since it may be on its way out. */
  private isWorthSaying(summary: Summary, seconds: number): boolean {
    if (!summary.things.every(({ name }) => this.trails.get(name)?.latest)) return false;
    if (!this.said) return true;
    const isStillSaying = seconds - this.said.seconds < COMMENTARY.sayingSeconds * this.said.summary.things.length;
    return !isStillSaying && gistOf(summary) !== gistOf(this.said.summary);
  }
}
