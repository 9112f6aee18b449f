/** Find, Recognise and Teach's check, with the shipped model on the composed scenes of support/scenes.py. */
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";

import { expect, type Page } from "@playwright/test";

import { type App, test as base } from "./support/app.js";
import { audit } from "./support/audit.js";
import { timeByFrames } from "./support/clock.js";
import { holdBack } from "./support/gate.js";
import { holdCamera } from "./support/hand.js";
import { Host } from "./support/host.js";
import { material, python } from "./support/programs.js";
import { lacksSet, realBundle } from "./support/real.js";

const scenes = (name = "") => material(join("scenes", name));
const FRAME = { width: 1280, height: 720 };
let bundle: string;

const test = base.extend({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  host: async ({}, use) => {
    const host = await Host.start({ "/model/": bundle, "/": material("site") });
    await use(host);
    host.close();
  },
});

test.skip(lacksSet("objects"), "needs the renders in ../shared/data");

test.beforeAll(async () => {
  bundle = await realBundle();
  await mkdir(scenes(), { recursive: true });
  if (!existsSync(scenes("dark.y4m"))) await python("-m", "tests.web.support.scenes", scenes(), bundle);
});

test.beforeEach(({ page, host }) => page.goto(host.url));

async function importThings(app: App): Promise<void> {
  await app.visit("Things");
  await app.pick("Import", scenes("three.fsm"));
  await app.hears(/^Imported 3 things/);
  await app.settles();
}

/** Where the picture lies on the screen, which must show all of it, and the middle of each box in shares of it. */
async function boxMiddles(page: Page): Promise<number[][]> {
  const media = page.locator(".stage > :is(video, img):visible");
  await expect(media).toHaveCSS("object-fit", "contain");
  await expect(media).toBeInViewport({ ratio: 0.999 });
  await expect(page.locator(".answer")).toBeInViewport({ ratio: 0.999 });
  const [stage, bar] = [(await media.boundingBox())!, (await page.locator(".answer").boundingBox())!];
  expect(bar.x >= stage.x + stage.width || bar.y >= stage.y + stage.height).toBe(true);
  const scale = Math.min(stage.width / FRAME.width, stage.height / FRAME.height);
  const boxes = await page.locator(".outline").evaluateAll((all) => all.map((one) => one.getBoundingClientRect()));
  return boxes.map(({ x, y, width, height }) => [
    0.5 + (x + width / 2 - stage.x - stage.width / 2) / (scale * FRAME.width),
    0.5 + (y + height / 2 - stage.y - stage.height / 2) / (scale * FRAME.height),
  ]);
}

/** Within a tenth of the frame. */
const near = (...shares: number[]) => shares.map((share) => expect.closeTo(share, 0.7));

test("Find leads to a small thing at the edge of the camera's whole frame, and places it in a photo", async ({
  app,
  page,
}) => {
  await importThings(app);
  await app.visit("Find", scenes("small.y4m"));
  const scan = await holdBack(page, "follow");
  await app.press(app.link(/^toy bus/));
  await scan.reached();
  await app.hears("Looking. Sweep slowly.");
  await scan.open();
  await app.hears("To the right, far off.");
  await expect(page.locator("video")).toHaveJSProperty("videoWidth", FRAME.width);
  expect(await boxMiddles(page)).toEqual([near(0.92, 0.5)]);
  await page.setViewportSize({ width: 844, height: 390 });
  expect(await boxMiddles(page)).toEqual([near(0.92, 0.5)]);

  await app.pick("Pick a photo", scenes("two.png"));
  await app.hears("It is on the right.");
  await app.pick("Pick a photo", scenes("strangers.png"));
  await app.hears("Not found in this photo.");
  await audit(page);
});

test("Find keeps a thing that overfills the view right in front, until the camera turns away", async ({
  app,
  page,
}) => {
  await importThings(app);
  const camera = await holdCamera(page, FRAME);
  await camera.pointAt("scenes/near");
  const clock = await timeByFrames(page, 500);
  await app.visit("Find");
  await app.press(app.link(/^lunch box/));
  await app.hears("Right in front of you.");
  await camera.pointAt("scenes/overfilled");
  // More than the model takes to lose a thing and the guide to give it up.
  await clock.pass(8);
  await expect(app.answer).toHaveText("Right in front of you.");
  expect((await app.announced()).filter((text) => /^(Lost|Not in view)/.test(text))).toEqual([]);
  await camera.pointAt("scenes/strangers");
  await app.hears("Lost it. It was very close. Move back a little.");
});

test("Recognise boxes two things and says them once, from left to right, and one can be put right", async ({
  app,
  page,
}) => {
  const both = "trainer on the left, toy bus on the right.";
  await importThings(app);
  const clock = await timeByFrames(page, 1000);
  await app.visit("Recognise", scenes("two.y4m"));
  await app.hears(both);
  await clock.pass(4);
  expect((await app.announced()).filter((text) => text === both)).toHaveLength(1);
  await expect(page.locator(".outline")).toHaveText(["trainer", "toy bus"]);
  expect(await boxMiddles(page)).toEqual([near(0.22, 0.5), near(0.78, 0.5)]);

  await app.visit("Recognise", scenes("dark.y4m"));
  await app.hears("Too dark. Add some light.");
  expect(await app.announced()).not.toContain("None of your things");

  await app.pick("Pick a photo", scenes("two.png"));
  await expect(app.answer).toHaveText("trainer, toy bus");
  expect(await boxMiddles(page)).toEqual([near(0.22, 0.5), near(0.78, 0.5)]);
  await audit(page);
  await app.press("That's wrong");
  await expect(app.dialog).toHaveAccessibleName("Which was wrong?");
  await audit(page);
  await app.press("trainer");
  await expect(app.dialog).toHaveAccessibleDescription(/^I said "trainer"\./);
  await app.press("lunch box");
  await expect(app.notice).toContainText("Added the photo to lunch box.");
  await app.openThing("lunch box");
  // It is a close-up of that one thing, and not the wide frame.
  const added = page.locator(".photos img").last();
  await expect
    .poll(() => added.evaluate((one: HTMLImageElement) => one.naturalWidth / one.naturalHeight))
    .toBeLessThan(1.3);
});

test("Teach ends with a check from further away, which offers the views in which it fails", async ({ app, page }) => {
  const camera = await holdCamera(page, FRAME);
  await camera.pointAt("scenes/near");
  await app.teach("lunch box", ...[1, 2, 3].map((view) => `scenes/lunch box ${view}`));
  await app.hears(/Now check it from further away\.$/);
  await timeByFrames(page, 1000);
  await app.press("Check it");
  await app.hears("I see it. Move further back.");
  await camera.pointAt("scenes/midway");
  await app.hears("I found lunch box from further away. It is ready.");
  await expect(app.heading).toHaveText("Teach");

  await camera.pointAt("scenes/strangers");
  await page.goBack();
  await expect(app.dialog).toHaveAccessibleDescription(/^I did not find lunch box\./);
  await audit(page);
  await app.press("Keep this view");
  await app.hears("Added 1 view to lunch box.");
  await app.visit("Things");
  await expect(page.locator(".things a")).toContainText(["lunch box 4 photos"]);
});
