/**
 * Find's own guidance, for walks.py: `tsx guide.ts`. Each line in is a frame with the model's answer, and each line out
 * is what the app then says. A frame at 0 seconds starts a new search. The first line out gives the bars.
 */
import { createInterface } from "node:readline";

import type { Found } from "fewshot-mobile";

import { Guide } from "../../demo_app/web/src/coach/guide.js";
import { Pacer } from "../../demo_app/web/src/coach/pacer.js";
import { BARS, seenIn, type Size, tintOf } from "../../demo_app/web/src/coach/sight.js";
import { cueInWords } from "../../demo_app/web/src/language/answers.js";

interface Frame extends Size {
  seconds: number;
  found: Found[];
  dark: boolean;
  thumbnail: number[];
}

const bars = BARS[(process.argv[2] ?? "balanced") as keyof typeof BARS];
let [guide, pacer] = [new Guide(), Pacer.forGuidance()];

console.log(JSON.stringify(bars));
for await (const line of createInterface(process.stdin)) {
  const frame = JSON.parse(line) as Frame;
  if (frame.seconds === 0) [guide, pacer] = [new Guide(), Pacer.forGuidance()];
  const seen = seenIn(frame.found, frame, bars);
  const tint = tintOf({ thumbnail: Float32Array.from(frame.thumbnail) });
  const cue = guide.push({ seen, reason: frame.dark ? "dark" : null, tint }, frame.seconds);
  const words = cueInWords(cue);
  console.log(JSON.stringify({ ...cue, said: pacer.isDue(words, frame.seconds) ? words : null }));
}
