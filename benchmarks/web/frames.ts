/**
 * The frames a second of Find and of Recognise, in Chromium on one thread: `tsx frames.ts SCENE_SET [MODEL]`. The app is
 * taught the set's objects, and its fake camera shakes over the set's first scene. It also counts the first download.
 */
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";

import { chromium, type Page } from "@playwright/test";

import { BROWSERS, CHROMIUM_OPTIONS } from "../../tests/web/support/browsers.js";
import { fsm, python, startDemo } from "../../tests/web/support/programs.js";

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

/** The time from each frame that the app takes to the next, in milliseconds. */
function timeFrames({ screen, count }: { screen: string; count: number }): Promise<number[]> {
  const [create, times] = [createImageBitmap, [] as number[]];
  location.hash = screen;
  return new Promise((resolve) => {
    window.createImageBitmap = ((...options: Parameters<typeof create>) => {
      if (options[0] instanceof HTMLVideoElement && times.push(performance.now()) > count) {
        window.createImageBitmap = create;
        location.hash = "#/things";
        resolve(times.slice(1).map((time, at) => time - times[at]));
      }
      return create(...options);
    }) as typeof create;
  });
}

async function measure(page: Page, screen: string) {
  const [first, ...rest] = await page.evaluate(timeFrames, { screen, count: FRAMES + 1 });
  await page.locator(".things").waitFor();
  const mean = rest.reduce((sum, time) => sum + time) / rest.length;
  return { "first frame, s": +(first / 1000).toFixed(2), "later frames a second": +(1000 / mean).toFixed(1) };
}

const [set, model = "fast"] = process.argv.slice(2);
const folder = await mkdtemp(join(tmpdir(), "fsm-frames-"));
const [profile, clip] = [join(folder, "things.fsm"), join(folder, "scene.y4m")];
const [scene] = (await readdir(join(set, "scenes"))).sort();
await fsm("teach", join(set, "teach"), "--profile", profile, "--model", model);
await python("-c", WRITE_CLIP, clip, join(set, "scenes", scene));

const demo = await startDemo("--model", model);
const relay = await countBytes(new URL(demo.url));
const camera = ["--use-fake-device-for-media-stream", `--use-file-for-fake-video-capture=${clip}`];
const browser = await chromium.launch({ executablePath: BROWSERS.Chromium, args: [...CHROMIUM_OPTIONS, ...camera] });
try {
  const page = await browser.newPage({ viewport: { width: 390, height: 844 }, permissions: ["camera"] });
  page.setDefaultTimeout(0);
  await page.addInitScript('Object.defineProperty(navigator, "hardwareConcurrency", { value: 1 })');
  await page.goto(`${relay.url}#/things`);
  await page.locator("input[type=file]").setInputFiles(profile);
  const thing = (await page.locator(".things a").first().getAttribute("href")) as string;
  await page.locator(".work").waitFor({ state: "hidden" });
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
