/** Runs the app in Chromium on one thread, with a clip for its camera, and times the frames that it takes. */
import { type Browser, chromium, type Page } from "@playwright/test";

import { BROWSERS, CHROMIUM_OPTIONS } from "../../tests/web/support/browsers.js";

/** In milliseconds. */
export interface FrameTime {
  /** From taking this frame to taking the next. */
  period: number;
  /** Of that, what the app did not spend waiting, to keep to its highest rate. */
  work: number;
}

export function launchWith(clip: string): Promise<Browser> {
  const camera = ["--use-fake-device-for-media-stream", `--use-file-for-fake-video-capture=${clip}`];
  return chromium.launch({ executablePath: BROWSERS.Chromium, args: [...CHROMIUM_OPTIONS, ...camera] });
}

/** The list of things, once the app has learnt those of the profile. */
export async function openTaught(browser: Browser, url: string, profile: string): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 390, height: 844 }, permissions: ["camera"] });
  page.setDefaultTimeout(0);
  await page.addInitScript('Object.defineProperty(navigator, "hardwareConcurrency", { value: 1 })');
  await page.goto(`${url}#/things`);
  await page.locator("input[type=file]").setInputFiles(profile);
  await page.locator(".things a").first().waitFor();
  await page.locator(".work").waitFor({ state: "hidden" });
  return page;
}

/** Also gives the last answer that the screen showed. */
export async function timeFrames(page: Page, screen: string, count: number) {
  const timed = await page.evaluate(watchFrames, { screen, count });
  await page.locator(".things").waitFor();
  return timed;
}

export const perSecond = (times: readonly number[]): number =>
  (1000 * times.length) / times.reduce((sum, time) => sum + time);

function watchFrames({ screen, count }: { screen: string; count: number }) {
  const [create, wait] = [createImageBitmap, setTimeout];
  const frames: FrameTime[] = [];
  let [taken, done] = [NaN, NaN];
  location.hash = screen;
  return new Promise<{ frames: FrameTime[]; answer?: string }>((resolve) => {
    // The frames' loop is the one that waits on a promise.
    window.setTimeout = ((handler: () => void, delay?: number) => {
      if (String(handler).includes("[native code]")) done = performance.now();
      return wait(handler, delay);
    }) as typeof wait;
    window.createImageBitmap = ((...options: Parameters<typeof create>) => {
      if (!(options[0] instanceof HTMLVideoElement)) return create(...options);
      if (taken) frames.push({ period: performance.now() - taken, work: done - taken });
      taken = performance.now();
      if (frames.length === count) {
        Object.assign(window, { createImageBitmap: create, setTimeout: wait });
        resolve({ frames, answer: document.querySelector(".answer strong")?.textContent });
        location.hash = "#/things";
      }
      return create(...options);
    }) as typeof create;
  });
}
