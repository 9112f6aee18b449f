/** Decides when a stream of hints is worth saying, so that it neither chatters nor goes silent. */

/** How often Find offers its words, however slowly frames come. */
export const TICK_SECONDS = 0.25;
/** A hint must hold for this many frames running. */
const STEADY_FRAMES = 2;
const GAP_SECONDS = 1.5;
const LETTERS_A_SECOND = 16;
const REPEAT_SECONDS = 6;

export class Pacer {
  private current: string | null = null;
  private frames = 0;
  private said = { text: "", seconds: -Infinity };

  constructor(
    private readonly repeatSeconds = REPEAT_SECONDS,
    private readonly shortestGapSeconds = GAP_SECONDS,
  ) {}

  /** A person turns until the next words come, so those wait only until short ones have been said. */
  static forGuidance(): Pacer {
    return new Pacer(REPEAT_SECONDS, 0.75);
  }

  /** Whether to say this frame's hint. */
  isDue<Text extends string>(hint: Text | null, seconds: number): hint is Text {
    this.frames = hint === this.current ? this.frames + 1 : 1;
    this.current = hint;
    if (hint === null || this.frames < STEADY_FRAMES) return false;
    const saying = this.said.text.length / LETTERS_A_SECOND;
    const gap = Math.min(Math.max(saying, this.shortestGapSeconds), GAP_SECONDS);
    if (seconds - this.said.seconds < (hint === this.said.text ? this.repeatSeconds : gap)) return false;
    this.said = { text: hint, seconds };
    return true;
  }
}
