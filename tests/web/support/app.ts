/** Drives the app as a person does: by the roles and names that a screen reader gives. */
import { copyFile, mkdtemp, rename, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { test as base, expect, type Locator, type Page } from "@playwright/test";

import { BROWSERS, CHROMIUM_OPTIONS } from "./browsers.js";
import { Host } from "./host.js";
import { material } from "./programs.js";

export const PATH = "/some/deep/path/";

declare global {
  interface Window {
    /** What has gone to the live region since the last press, and how much of that a test has heard. */
    announced: { texts: string[]; heard: number };
    /** The camera's streams, with null for one that has been asked for and has not yet come. */
    cameras: (MediaStream | null)[];
  }
}

function observe(): void {
  window.announced = { texts: [], heard: 0 };
  addEventListener("DOMContentLoaded", () => {
    const region = document.querySelector("[role=status]");
    const note = () => region?.textContent && window.announced.texts.push(region.textContent);
    if (region) new MutationObserver(note).observe(region, { childList: true });
  });

  window.cameras = [];
  if (!isSecureContext) return;
  // eslint-disable-next-line @typescript-eslint/unbound-method -- called with its own `this` below
  const { getUserMedia } = MediaDevices.prototype;
  MediaDevices.prototype.getUserMedia = function (wanted) {
    const [place, asked] = [window.cameras.push(null) - 1, getUserMedia.call(this, wanted)];
    void asked.catch(() => new MediaStream()).then((stream) => (window.cameras[place] = stream));
    return asked;
  };
}

/** A test is quicker than a person, so the app may take its press for the second half of a double tap. */
function activate(control: HTMLElement): boolean {
  if (!control.isConnected || control.ariaDisabled === "true") return false;
  let arrived = false;
  const note = () => {
    arrived = true;
    window.announced = { texts: [], heard: 0 };
  };
  control.focus();
  control.addEventListener("click", note, { capture: true });
  control.click();
  control.removeEventListener("click", note, { capture: true });
  return arrived;
}

/** Longer than the app's double tap. */
const PAUSE_MS = 600;

export class App {
  constructor(
    readonly page: Page,
    readonly cameraFile: string,
  ) {}

  button = (name: string | RegExp) => this.page.getByRole("button", { name, exact: true });
  link = (name: string | RegExp) => this.page.getByRole("link", { name, exact: true });
  announced = () => this.page.evaluate(() => window.announced.texts);

  get heading() {
    return this.page.getByRole("heading", { level: 1 });
  }

  get answer() {
    return this.page.locator(".answer strong");
  }

  get dialog() {
    return this.page.getByRole("dialog");
  }

  /** The photos that wait to be taught. */
  get strip() {
    return this.page.locator(".strip img");
  }

  get notice() {
    return this.page.locator(".notice");
  }

  /**
   * Checks that a pointer could reach a control, and activates it in one step, as a screen reader does. A mouse's click
   * is two events, and is lost if a notice moves the control between them.
   */
  async press(target: string | RegExp | Locator): Promise<void> {
    const control = typeof target === "string" || target instanceof RegExp ? this.button(target) : target;
    do {
      await expect(control).toBeEnabled();
      await control.hover({ trial: true });
    } while (!(await control.evaluate(activate)));
  }

  /** Waits until the next press can be no double tap. */
  pause = () => this.page.waitForTimeout(PAUSE_MS);

  async pressKey(key: string): Promise<void> {
    await this.pause();
    await this.page.keyboard.press(key);
  }

  /** Waits until the app has said a thing's name with no doubt, and its place if the model locates. */
  hearsName = (name: string) => this.hears(new RegExp(`^${name}( on the left| in the middle| on the right)?\\.$`));

  /** Waits for an announcement that comes after the last press, and after the last one heard. */
  async hears(text: string | RegExp): Promise<void> {
    let unheard: string[] = [];
    const read = async () =>
      (unheard = await this.page.evaluate(() => window.announced.texts.slice(window.announced.heard)));
    await expect.poll(read).toContainEqual(typeof text === "string" ? text : expect.stringMatching(text));
    const place = unheard.findIndex((each) => (typeof text === "string" ? each === text : text.test(each)));
    await this.page.evaluate((count) => (window.announced.heard += count), place + 1);
  }

  /** Waits until the model has loaded and nothing is being learned. */
  async settles(): Promise<void> {
    await expect(this.page.locator("main > *").first()).toBeVisible();
    await expect(this.page.locator(".work")).toBeHidden();
  }

  /** The clip is read when the camera starts, so this waits until it has stopped. */
  async showCamera(clip: string): Promise<void> {
    await expect
      .poll(() => this.page.evaluate(() => window.cameras.every((each) => each?.active === false)))
      .toBe(true);
    await copyFile(clip, `${this.cameraFile}.next`);
    await rename(`${this.cameraFile}.next`, this.cameraFile);
  }

  /** Goes to a screen, with the camera on this clip. */
  async visit(screen: string, clip?: string): Promise<void> {
    if (clip) {
      await this.visit("Things");
      await this.showCamera(clip);
    }
    await this.press(this.link(screen));
    // With nothing taught, the welcome stands in for Recognise.
    await expect(this.heading).toHaveText(screen === "Recognise" ? /^(Recognise|My Things)$/ : screen);
  }

  async pick(button: string, ...files: string[]): Promise<void> {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.press(button)]);
    await chooser.setFiles(files);
  }

  /** Picks generated photos, named as in material.py, and waits until they have been read. */
  async addPhotos(...names: string[]): Promise<void> {
    await this.pick("Pick files", ...names.map((name) => material(`${name}.png`)));
    await this.hears(new RegExp(`^Added ${names.length} photo`));
  }

  async teach(name: string, ...photos: string[]): Promise<void> {
    await this.visit("Teach");
    await this.addPhotos(...photos);
    await this.finishTeaching(name);
  }

  async openThing(name: string): Promise<void> {
    await this.visit("Things");
    await this.press(this.link(new RegExp(`^${name} \\d+ photo`)));
    await expect(this.heading).toHaveText(name);
  }

  async rename(name: string, newName: string): Promise<void> {
    await this.openThing(name);
    await this.page.getByLabel("Name").fill(newName);
    await this.press("Rename");
    await this.hears(`Renamed ${name} to ${newName}.`);
  }

  async finishTeaching(name: string): Promise<void> {
    await this.page.getByLabel("Name").fill(name);
    await this.press(/^Teach (again )?from/);
    await expect(this.notice).toContainText(`Learned ${name} from`);
  }

  /** The three generated objects "2", "10" and "clé", as Python taught them. */
  async importThree(): Promise<void> {
    await this.visit("Things");
    await this.pick("Import", material("python.fsm"));
    await expect(this.notice).toContainText("Imported 3 things.");
  }

  async expectThings(...things: string[]): Promise<void> {
    await expect(this.page.locator(".things a")).toHaveText(things);
  }
}

/** Another tab of the same browser. */
export async function newTab(app: App, address: string): Promise<App> {
  const other = new App(await app.page.context().newPage(), app.cameraFile);
  await other.page.goto(address);
  return other;
}

export const THREE = ["10 4 photos", "2 4 photos", "clé 4 photos"];

export const test = base.extend<{ host: Host; app: App }, { cameraFile: string }>({
  cameraFile: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const folder = await mkdtemp(join(tmpdir(), "fsm-camera-"));
      await use(join(folder, "camera.y4m"));
      await rm(folder, { recursive: true });
    },
    { scope: "worker" },
  ],
  launchOptions: [
    ({ cameraFile }, use) => {
      const camera = ["--use-fake-device-for-media-stream", `--use-file-for-fake-video-capture=${cameraFile}`];
      return use({ executablePath: BROWSERS.Chromium, args: [...CHROMIUM_OPTIONS, ...camera] });
    },
    { scope: "worker" },
  ],
  permissions: ["camera"],
  // eslint-disable-next-line no-empty-pattern
  host: async ({}, use) => {
    const host = await Host.start({ [PATH]: material("site") });
    await use(host);
    host.close();
  },
  context: async ({ context, cameraFile }, use) => {
    await copyFile(material("ask-none.y4m"), cameraFile);
    await context.addInitScript(observe);
    await use(context);
  },
  app: ({ page, cameraFile }, use) => use(new App(page, cameraFile)),
});
