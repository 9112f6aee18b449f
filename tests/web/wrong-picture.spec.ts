/** The app learns only the pictures that the person meant, and under the thing that they meant. */
import { expect } from "@playwright/test";

import { type App, newTab, PATH, test, THREE } from "./support/app.js";
import { audit } from "./support/audit.js";
import { holdBack } from "./support/gate.js";
import { holdCamera } from "./support/hand.js";
import { material } from "./support/programs.js";

test.beforeEach(({ page, host }) => page.goto(host.url + PATH));

/** Gives the camera once the app has named the thing "2" in it. */
async function recogniseTwo(app: App) {
  const camera = await holdCamera(app.page);
  await camera.pointAt("0-7");
  await app.importThree();
  await app.visit("Recognise");
  await app.hearsName("2");
  return camera;
}

test("a dispute teaches the view that gave the answer, though the camera has drifted", async ({ app, page }) => {
  const camera = await recogniseTwo(app);
  const answers = await holdBack(page, "predict");
  await answers.reached();
  await camera.pointAt("none-7");
  // The frame that was waiting, and then one of the room.
  await answers.step();
  await answers.step();
  await app.press("That's wrong");
  await expect(app.dialog).toHaveAccessibleDescription(/^I said "2"\./);
  await answers.open();
  await app.press("clé");
  await app.hears("Added the photo to clé.");
  await app.openThing("clé");
  await expect(app.button(/^Delete photo 5: .*red on grey/)).toBeVisible();
});

test("a dispute over the empty room asks for the thing again, and takes no wall for it", async ({ app }) => {
  const camera = await recogniseTwo(app);
  // That small picture is enlarged, and so has no sharp edge. Nor has a wall, but holding still would not help there.
  await camera.pointAt("none-7");
  await app.hears("Blurred. Hold still.");
  await camera.pointAt("wall");
  await app.hears("None of your things");
  await app.press("That's wrong");
  await expect(app.dialog).toHaveAccessibleDescription(/^I said "None of your things"\./);
  await app.press("2");
  await app.hears("Point the camera at 2, then choose Add this view.");
  await expect(app.button("Add this view")).toBeFocused();

  await app.press("Add this view");
  await app.hears("I can't see anything. Point the camera at it. No photo was kept.");
  await camera.pointAt("0-6");
  await app.press("Add this view");
  await app.hears("Added the photo to 2.");
  await app.openThing("2");
  await expect(app.button(/^Delete photo \d/)).toHaveCount(5);
  await expect(app.button(/^Delete photo 5: red on grey/)).toBeVisible();
});

test("a wall and the dark are no thing, by any way in", async ({ app, page }) => {
  const blank = "I can't see anything. Point the camera at it.";
  await app.importThree();
  await app.visit("Teach", material("wall.y4m"));
  await app.press("Record");
  await app.hears(blank);
  await app.press("Stop");
  await app.hears(`Recording stopped, with no photos. ${blank}`);
  await app.press("Take photo");
  await app.hears(`${blank} No photo was kept.`);
  await app.pick("Pick files", ...["wall.png", "black.png", "night.webm"].map((name) => material(name)));
  await app.hears("No photos were added. I can't see anything in wall.png, black.png, and night.webm.");
  await expect(app.strip).toHaveCount(0);

  // A wall is a fair photo of none of the things, and cannot get in that way as one of them.
  const isNone = page.getByLabel("These photos show none of my things");
  await app.press(isNone);
  await app.addPhotos("wall");
  await app.press(isNone);
  await page.getByLabel("Name").fill("my keys");
  await app.press("Teach from 1 photo");
  await app.hears("I can't see anything in photo 1. Remove it first.");
  await app.press(isNone);
  await app.press("Teach from 1 photo");
  await app.hears(/^Learned "None of your things" from 1 photo/);
});

test("two tabs have a draft each, also after they are closed", async ({ app, page, host }) => {
  await app.visit("Teach");
  await page.getByLabel("Name").fill("keys");
  await app.addPhotos("0-0", "0-1");
  const other = await newTab(app, `${host.url}${PATH}#/teach`);
  await expect(other.page.getByLabel("Name")).toHaveValue("");
  await other.page.getByLabel("Name").fill("mug");
  await other.addPhotos("1-0", "1-1", "1-2");
  await Promise.all([page.close(), other.page.close()]);

  const taught: string[] = [];
  for (const things of [1, 2]) {
    const again = await newTab(other, host.url + PATH);
    await expect(again.notice).toContainText("The app closed before teaching was finished.");
    await again.finishTeaching(await again.page.getByLabel("Name").inputValue());
    await again.visit("Things");
    await expect(again.page.locator(".things a")).toHaveCount(things);
    taught.splice(0, 2, ...(await again.page.locator(".things a").allTextContents()));
    await again.page.close();
  }
  expect(taught).toEqual(["keys 2 photos", "mug 3 photos"]);
});

test("files go on being read when Teach is left, and none is taught until all are", async ({ app, page }) => {
  await app.visit("Teach");
  await page.getByLabel("Name").fill("keys");
  const copies = await holdBack(page, "copy");
  await app.pick("Pick files", ...[0, 1, 2, 3].map((seed) => material(`0-${seed}.png`)));
  await app.hears("Reading 4 files.");
  await copies.step();
  await app.visit("Things");
  await expect(page.locator(".work")).toHaveText("Reading files1 of 4");
  await app.visit("Teach");
  await expect(app.button("Teach from 1 photo")).toBeDisabled();
  await page.getByLabel("Name").press("Enter");
  await copies.open();
  await app.hears("Added 4 photos.");
  await expect(page.getByLabel("Name")).toHaveValue("keys");
  await app.press("Teach from 4 photos");
  await app.hears(/^Learned keys from 4 photos/);
});

test("a renamed thing is still itself, to a draft and to an earlier backup", async ({ app, page }) => {
  await app.importThree();
  await app.openThing("2");
  await app.press("Add photos");
  await app.addPhotos("0-5");
  await app.rename("2", "keys");
  await app.visit("Teach");
  await expect(page.getByLabel("Name")).toHaveValue("keys");
  await app.press("Teach again from 1 photo");
  await app.hears(/^Learned keys from 1 photo/);

  await app.openThing("keys");
  await app.press(/^Delete photo 1/);
  await app.hears(/^Moved 1 photo of keys/);
  await app.visit("Things");
  await app.pick("Import", material("python.fsm"));
  await app.hears("Added 1 photo to your things.");
  await app.pick("Import", material("python.fsm"));
  await app.hears("Nothing was added: you already have all that python.fsm holds.");
  await app.expectThings("10 4 photos", "clé 4 photos", "keys 5 photos");
});

test("a name that sounds like another is asked about, and keeps its case", async ({ app, page }) => {
  async function teachAs(name: string): Promise<void> {
    await page.getByLabel("Name").fill(name);
    await app.press("Teach from 1 photo");
    await expect(app.dialog).toHaveAccessibleName("These names sound the same");
  }
  await app.importThree();
  await app.visit("Teach");
  await app.addPhotos("2-5");
  await teachAs("none of your things");
  await expect(app.dialog).toContainText("is what I say when I see nothing that I know");
  await app.press("Choose another name");
  await teachAs("Cle");
  await audit(page);
  await app.press("Add the photos to clé");
  await app.hears(/^Learned clé from 1 photo/);
  await app.addPhotos("none-5");
  await teachAs("CLÉ");
  await app.press("Use this name anyway");
  await app.hears(/^Learned CLÉ from 1 photo/);

  await app.openThing("2");
  await page.getByLabel("Name").fill("1 0");
  await app.press("Rename");
  await expect(app.dialog).toContainText('You already have "10".');
  await app.press("Choose another name");
  await app.visit("Things");
  await app.expectThings(THREE[0], THREE[1], "CLÉ 1 photo", "clé 5 photos");
});

test("a photo that may not show its thing is marked, and can be removed or kept", async ({ app, page }) => {
  await app.importThree();
  await app.teach("2", "0-4", "1-5", "2-5");
  await app.hears(/2 photos may not show it, and are marked\./);
  await app.press("Check the photos");
  await expect(app.heading).toHaveText("2");
  await page.reload();
  await expect(page.locator(".card p")).toHaveText(["Photo 6 may not show 2.", "Photo 7 may not show 2."]);
  await expect(app.button(/^Delete photo 5: red on grey, added /)).toBeVisible();
  await expect(app.button(/^Delete photo 6: may not show it, green on grey, added /)).toBeVisible();
  await audit(page);
  await app.press("Keep photo 6");
  await app.hears("Kept photo 6.");
  await app.press("Remove photo 7");
  await app.hears("Moved 1 photo of 2 to Recently deleted.");
  await app.settles();
  await app.visit("Things");
  await app.expectThings(THREE[0], "2 6 photos", THREE[2]);
});
