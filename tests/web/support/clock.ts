/** Makes the app's time pass frame by frame, so that a slow machine and a fast one hear the same. */
import { expect, type Page } from "@playwright/test";

declare global {
  interface Window {
    framesTaken: number;
  }
}

function install(frameMs: number): void {
  const [start, create] = [performance.now(), createImageBitmap];
  window.framesTaken = 0;
  performance.now = () => start + frameMs * window.framesTaken;
  window.createImageBitmap = ((...options: Parameters<typeof create>) => {
    if (options[0] instanceof HTMLVideoElement) window.framesTaken++;
    return create(...options);
  }) as typeof create;
}

export async function timeByFrames(page: Page, frameMs: number) {
  await page.evaluate(install, frameMs);
  const taken = () => page.evaluate(() => window.framesTaken);
  return {
    /** Waits until that many more frames have been answered. */
    async pass(frames: number): Promise<void> {
      const before = await taken();
      await expect.poll(taken).toBeGreaterThan(before + frames);
    },
  };
}
