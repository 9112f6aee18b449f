/**
 * Recognise's answers a second on a hand-held clip of one thing, against an earlier release's, in Chromium on one thread:
 * `tsx hand-held.ts IMAGE_SET CHECKOUT [MODEL]`. Both are taught ten objects of the set, and three of those are filmed
 * in turn. MODEL is today's, and the earlier release keeps its default.
 */
import { cp, mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";

import { python, ROOT, run, startDemoIn } from "../../tests/web/support/programs.js";
import { type FrameTime, launchWith, openTaught, perSecond, timeFrames } from "./frame-times.js";

const [OBJECTS, SHOTS, CLIPS, FRAMES] = [10, 5, 3, 50];
const WRITE_CLIP = `
import sys, pathlib
sys.path.append("benchmarks/web")
from shaky_clip import RATE, SIZE, there_and_back
from tests.web.support.material import write_clip
write_clip(pathlib.Path(sys.argv[2]), there_and_back(sys.argv[1]), SIZE, RATE)`;

const [set, earlier] = process.argv.slice(2, 4).map((path) => resolve(path));
const model = process.argv[4] ?? "fast";
const folder = await mkdtemp(join(tmpdir(), "fsm-hand-held-"));
const [teach, clip] = [join(folder, "teach"), join(folder, "clip.y4m")];
const entries = await readdir(set, { withFileTypes: true });
const names = entries.flatMap((entry) => (entry.isDirectory() ? [entry.name] : [])).sort();
const unseen = new Map<string, string>();
for (const name of names.slice(0, OBJECTS)) {
  const photos = (await readdir(join(set, name))).sort();
  for (const photo of photos.slice(0, SHOTS)) await cp(join(set, name, photo), join(teach, name, photo));
  if (unseen.size < CLIPS) unseen.set(name, join(set, name, photos[SHOTS]));
}

const releases = [];
try {
  for (const [title, checkout] of Object.entries({ today: ROOT, earlier })) {
    const profile = join(folder, `${title}.fsm`);
    process.env.PYTHONPATH = [checkout, join(checkout, "export")].join(delimiter);
    const options = title === "today" ? ["--model", model] : [];
    await run("python", ["-m", "fewshot_mobile", "teach", teach, "--profile", profile, ...options], checkout);
    releases.push({ title, profile, demo: await startDemoIn(checkout, ...options), frames: [] as FrameTime[] });
  }
  delete process.env.PYTHONPATH;
  for (const [name, photo] of unseen) {
    await python("-c", WRITE_CLIP, photo, clip);
    for (const { title, profile, demo, frames } of releases) {
      const browser = await launchWith(clip);
      const timed = await openTaught(browser, demo.url, profile)
        .then((page) => timeFrames(page, "#/", FRAMES))
        .finally(() => browser.close());
      frames.push(...timed.frames.slice(1));
      console.log(`${name}, ${title}: "${timed.answer}", the first after ${timed.frames[0].work.toFixed(0)} ms`);
    }
  }
  for (const [kind, words] of Object.entries({ period: "As the app paces them", work: "Without its waits" })) {
    const [now, then] = releases.map(({ frames }) => perSecond(frames.map((each) => each[kind as keyof FrameTime])));
    console.log(`${words}: ${now.toFixed(1)} answers a second / ${then.toFixed(1)} = ${(now / then).toFixed(2)}`);
  }
} finally {
  for (const { demo } of releases) await demo.close();
  await rm(folder, { recursive: true });
}
