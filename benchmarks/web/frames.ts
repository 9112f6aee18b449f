/**
 * The frames a second of Find and of Recognise, in Chromium on one thread: `tsx frames.ts SCENE_SET [MODEL]`. The app is
 * taught the set's objects, and its fake camera shakes over the set's first scene. It also counts the first download.
 */
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";

import type { Page } from "@playwright/test";

import { fsm, python, startDemo } from "../../tests/web/support/programs.js";
import { launchWith, openTaught, perSecond, timeFrames } from "./frame-times.js";

const FRAMES = 40;
const WRITE_CLIP = `
import math, sys, pathlib, PIL.Image, PIL.ImageOps
from tests.web.support.material import write_clip
size = (1280, 960)
scene = PIL.ImageOps.pad(PIL.Image.open(sys.argv[2]), size)
shakes = [(30 * math.sin(math.tau * at / 30), 20 * math.sin(math.tau * at / 10)) for at in range(30)]
write_clip(pathlib.Path(sys.argv[1]), [scene.rotate(0, translate=shake) for shake in shakes], size, rate=15)`;

/** Stands between the browser and the server, so that it sees the workers' downloads too. */
async function countBytes(server: URL) {
  let bytes = 0;
  const relay = createServer((browser) => {
    const served = connect(+server.port, server.hostname).on("data", (data) => (bytes += data.length));
    browser.pipe(served).pipe(browser);
    for (const end of [browser, served]) end.on("error", () => end.destroy());
  });
  await new Promise<void>((resolve) => relay.listen(0, server.hostname, resolve).unref());
  return { url: `http://${server.hostname}:${(relay.address() as AddressInfo).port}/`, bytes: () => bytes };
}

async function measure(page: Page, screen: string) {
  const [first, ...rest] = (await timeFrames(page, screen, FRAMES + 1)).frames.map(({ period }) => period);
  return { "first frame, s": +(first / 1000).toFixed(2), "later frames a second": +perSecond(rest).toFixed(1) };
}

const [set, model = "fast"] = process.argv.slice(2);
const folder = await mkdtemp(join(tmpdir(), "fsm-frames-"));
const [profile, clip] = [join(folder, "things.fsm"), join(folder, "scene.y4m")];
const [scene] = (await readdir(join(set, "scenes"))).sort();
await fsm("teach", join(set, "teach"), "--profile", profile, "--model", model);
await python("-c", WRITE_CLIP, clip, join(set, "scenes", scene));

const demo = await startDemo("--model", model);
const relay = await countBytes(new URL(demo.url));
const browser = await launchWith(clip);
try {
  const page = await openTaught(browser, relay.url, profile);
  const thing = (await page.locator(".things a").first().getAttribute("href")) as string;
  const rows = { Find: await measure(page, thing.replace("things", "find")), Recognise: await measure(page, "#/") };
  await page.getByRole("link", { name: "Settings" }).click();
  console.log(
    `${await page.getByRole("definition").last().textContent()} Chromium ${browser.version()}, ${cpus()[0].model}`,
  );
  console.table(rows);
  console.log(`The first download was ${(relay.bytes() / 1e6).toFixed(1)} MB.`);
} finally {
  await browser.close();
  await demo.close();
  await rm(folder, { recursive: true });
}
