/** Takes the sharp, varied frames of a video file, as `fsm teach` does. */
import { copyPhoto, isRepeat, LIMITS, type Look, measurePhoto, type PhotoCopy } from "fewshot-mobile";

import { showsNothing } from "../coach/blank.js";
import { median } from "../median.js";
import { FileFault } from "./photo-file.js";

const MOST_FRAMES = 12;
const SECONDS_A_FRAME = 0.4;
const CANDIDATES_A_FRAME = 4;
/** A frame is left out when it has less than this share of the usual sharpness. */
const SHARP_ENOUGH = 0.7;
const LIVE_PHOTO_SECONDS = 4;
const PATIENCE_MS = 30_000;
const PICTURE_MS = 1000;

const merit = (look: Look) => (look.dark || showsNothing(look) ? 0 : look.sharpness);

/** Does something to the video, and waits for the event that it causes. */
function until(video: HTMLVideoElement, event: string, cause: () => unknown, file: File): Promise<void> {
  const done = new AbortController();
  return new Promise<void>((resolve, reject) => {
    const fail = () => reject(new FileFault("unreadable", file));
    video.addEventListener(event, () => resolve(), done);
    video.addEventListener("error", fail, done);
    AbortSignal.timeout(PATIENCE_MS).addEventListener("abort", fail, done);
    cause();
  }).finally(() => done.abort());
}

/**
 * A seek can end a moment before its picture replaces the old one, so this waits for the picture too. Where a browser
 * does not report one, as in a hidden tab, it stops waiting for them.
 */
function seeker(video: HTMLVideoElement, file: File): (seconds: number) => Promise<void> {
  let reportsPictures = "requestVideoFrameCallback" in video;
  return async (seconds) => {
    const shown =
      reportsPictures && new Promise<true>((resolve) => video.requestVideoFrameCallback(() => resolve(true)));
    await until(video, "seeked", () => (video.currentTime = seconds), file);
    const late = new Promise<false>((resolve) => setTimeout(resolve, PICTURE_MS, false));
    reportsPictures = await Promise.race([shown, late]);
  };
}

async function bestOfEachSpan(video: HTMLVideoElement, file: File): Promise<{ look: Look; copy: PhotoCopy }[]> {
  // A video that a browser recorded does not state its length, which a seek past the end finds.
  if (!Number.isFinite(video.duration))
    await until(video, "seeked", () => (video.currentTime = 2 * LIMITS.videoSeconds), file);
  const { duration } = video;
  if (!(duration <= LIMITS.videoSeconds)) throw new FileFault("tooLong", file);
  if (!video.videoWidth) throw new FileFault("unreadable", file);

  const spans = Math.min(MOST_FRAMES, Math.ceil(duration / SECONDS_A_FRAME) || 1);
  const seek = seeker(video, file);
  const chosen = [];
  for (let span = 0; span < spans; span++) {
    let best: { look: Look; copy: PhotoCopy } | undefined;
    for (let turn = 0; turn < CANDIDATES_A_FRAME; turn++) {
      await seek((duration * (span + (turn + 0.5) / CANDIDATES_A_FRAME)) / spans);
      const look = await measurePhoto(video);
      if (!best || merit(look) > merit(best.look)) best = { look, copy: await copyPhoto(video) };
    }
    if (best) chosen.push(best);
  }
  return chosen;
}

/** A short clip that came `besidePhoto` is only that photo's moving part. */
export async function framesOf(file: File, besidePhoto: boolean): Promise<PhotoCopy[]> {
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true, preload: "auto" });
  const address = URL.createObjectURL(file);
  try {
    await until(video, "loadedmetadata", () => (video.src = address), file);
    if (besidePhoto && video.duration <= LIVE_PHOTO_SECONDS) throw new FileFault("companion", file);
    const frames = await bestOfEachSpan(video, file);
    const usual = median(frames.map(({ look }) => merit(look)));
    const kept: typeof frames = [];
    for (const frame of frames) {
      const isNew = kept.every((other) => !isRepeat(frame.look, other.look));
      if (isNew && merit(frame.look) >= SHARP_ENOUGH * usual) kept.push(frame);
    }
    return kept.map((frame) => frame.copy);
  } finally {
    video.removeAttribute("src");
    video.load();
    URL.revokeObjectURL(address);
  }
}

/** By content: WebM, or an MP4 or QuickTime container whose brand is not that of a still picture. */
export async function isVideo(file: File): Promise<boolean> {
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 12).arrayBuffer()));
  return start.startsWith("\x1aE\xdf\xa3") || /^(ftyp(?!hei|hev|mif|msf|avi|crx)|moov|mdat|wide)/.test(start.slice(4));
}
