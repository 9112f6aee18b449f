/** A camera that a test can move and freeze while it runs, which the browser's own fake camera cannot do. */
import { readFile } from "node:fs/promises";

import type { Page } from "@playwright/test";

import { material } from "./programs.js";

declare global {
  interface Window {
    hand: { view?: ImageBitmap; track?: MediaStreamTrack };
  }
}

interface Size {
  width: number;
  height: number;
}

function install({ width, height }: Size): void {
  window.hand = {};
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d")!;
  setInterval(() => window.hand.view && context.drawImage(window.hand.view, 0, 0, width, height), 100);
  navigator.mediaDevices.getUserMedia = () => {
    const stream = canvas.captureStream();
    [window.hand.track] = stream.getVideoTracks();
    return Promise.resolve(stream);
  };
}

async function show({ file, width, height }: Size & { file: string }): Promise<void> {
  const view = await createImageBitmap(new Blob([Uint8Array.from(atob(file), (byte) => byte.charCodeAt(0))]));
  window.hand.view = view;
  const video = document.querySelector("video");
  if (!video?.srcObject) return;
  const levels = (source: CanvasImageSource) => {
    // At the camera's own size, since shrinking samples a video and a bitmap at different points.
    const context = new OffscreenCanvas(width, height).getContext("2d")!;
    context.drawImage(source, 0, 0, width, height);
    return context.getImageData(0, 0, width, height).data;
  };
  const wanted = levels(view);
  const gap = () => levels(video).reduce((sum, level, at) => sum + Math.abs(level - wanted[at]), 0) / wanted.length;
  while (gap() > 6) await new Promise((resolve) => setTimeout(resolve, 50));
}

export async function holdCamera(page: Page, size: Size = { width: 320, height: 240 }) {
  await page.evaluate(install, size);
  return {
    /** At a generated photo, named as in material.py. It waits until the picture on the screen has followed. */
    pointAt: async (name: string) =>
      page.evaluate(show, { file: await readFile(material(`${name}.png`), "base64"), ...size }),
    /** As a phone does when a call comes, and when it ends. */
    setMuted: (muted: boolean) =>
      page.evaluate((value) => {
        Object.defineProperty(window.hand.track, "muted", { value, configurable: true });
        window.hand.track?.dispatchEvent(new Event(value ? "mute" : "unmute"));
      }, muted),
  };
}
