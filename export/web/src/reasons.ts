/** Whether a name is withheld, and why. */
import type { Look } from "./coaching/quality.js";
import type { Answer } from "./heads/protocol.js";

/** docs/guides/teach.md says what each word means, and what helps. */
export type Reason = "dark" | "vetoed" | "blurred" | "ambiguous" | "unfamiliar";

/** tests/conformance/rules.json states these. */
export const REASONS = {
  vetoedBelow: 0.5,
  /** The runner-up's score, from which two objects are too close to call. */
  closeFrom: 0.25,
  /** With a lower match, a photo is no more like the best object than a stranger is, however close the runner-up. */
  plausibleFrom: 0.1,
} as const;

export const bestRow = (scores: readonly number[]): number =>
  scores.reduce((leader, score, row) => (score > scores[leader] ? row : leader), 0);

/** The first that holds, or null if the best object is named. Only a withheld name calls `measure`. */
export function reasonFor({ scores, match, kept }: Answer, strictness: number, measure: () => Look): Reason | null {
  const best = bestRow(scores);
  if (match[best] >= strictness) return null;
  const look = measure();
  if (look.dark) return "dark";
  if (kept && kept[best] < REASONS.vetoedBelow) return "vetoed";
  if (look.blurred) return "blurred";
  const hasCloseRival = scores.filter((score) => score >= REASONS.closeFrom).length > 1;
  return hasCloseRival && match[best] >= REASONS.plausibleFrom ? "ambiguous" : "unfamiliar";
}
