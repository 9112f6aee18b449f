/** What Recognise would say for the answers that clips.py recorded: `tsx announcements.ts ANSWERS`. */
import { readFileSync } from "node:fs";

import type { Found, Look, Prediction, Recognizer } from "fewshot-mobile";

import { Commentary } from "../../demo_app/web/src/coach/commentary.js";
import { watcher } from "../../demo_app/web/src/coach/looking.js";
import { STRICTNESS } from "../../demo_app/web/src/coach/sight.js";

interface Frame {
  found: Found[];
  prediction: Prediction;
  look: Look;
}

interface Clip {
  shows: string | null;
  frames: Frame[];
}

const { rate, sessions } = JSON.parse(readFileSync(process.argv[2], "utf8")) as { rate: number; sessions: Clip[][] };
const clips = sessions.flat();
const minutes = clips.flatMap((clip) => clip.frames).length / rate / 60;
const objectClips = clips.filter((clip) => clip.shows !== null).length;

/** The app hands each frame to the model, which here gives back the answers that the frame holds. */
const recorded = {
  canFind: true,
  follow: () => ({ see: ({ found }: Frame) => Promise.resolve(found) }),
  predict: ({ prediction }: Frame) => Promise.resolve(prediction),
} as unknown as Recognizer;

/** A session's clips follow one another with no pause, so a name that comes too late counts as wrong. */
async function replay(strictness: number) {
  const delays: number[] = [];
  let [wrong, wrongMaybe, denied, sentences] = [0, 0, 0, 0];
  for (const session of sessions) {
    const [watch, commentary] = [watcher(recorded, strictness), new Commentary()];
    let seconds = 0;
    for (const { shows, frames } of session) {
      let delay: number | undefined;
      for (const [at, frame] of frames.entries()) {
        seconds += 1 / rate;
        const picture = { ...frame, ...frame.prediction } as unknown as ImageBitmap;
        const { summary, isNews } = commentary.push(await watch(picture, frame.look, seconds), seconds);
        if (summary?.things.some(({ name, isSure }) => isSure && name === shows)) delay ??= (at + 1) / rate;
        if (!summary || !isNews) continue;
        const others = summary.things.filter(({ name }) => name !== shows);
        sentences++;
        wrong += others.filter(({ isSure }) => isSure).length;
        wrongMaybe += others.filter(({ isSure }) => !isSure).length;
        denied += Number(shows !== null && !summary.things.length && !summary.help);
      }
      if (delay !== undefined) delays.push(delay);
    }
  }
  delays.sort((a, b) => a - b);
  const aMinute = (count: number) => +(count / minutes).toFixed(2);
  return {
    "named %": Math.round((100 * delays.length) / objectClips),
    "median s": delays[delays.length >> 1],
    "90th s": delays[Math.floor(0.9 * delays.length)],
    "wrong/min": aMinute(wrong),
    "wrong maybe/min": aMinute(wrongMaybe),
    "false none/min": aMinute(denied),
    "sentences/min": aMinute(sentences),
  };
}

console.log(`${clips.length} clips, ${objectClips} of taught objects, ${minutes.toFixed(1)} minutes`);
const rows: Record<string, unknown> = {};
for (const [setting, strictness] of Object.entries(STRICTNESS)) rows[setting] = await replay(strictness);
console.table(rows);
