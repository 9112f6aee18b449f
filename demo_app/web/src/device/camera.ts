/**
 * The rear camera, which is on only while a screen shows it and the page is in front. Whatever follows the camera uses
 * layout effects. A plain effect runs after the next paint, until which the old state is still shown and acted on.
 */
import { type Signal, signal, useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { type Key, t } from "../language/catalogue.js";
import { messageOf } from "../language/errors.js";
import { sentences } from "../language/phrases.js";
import { notice, report } from "../state/notice.js";
import { keepAwake } from "./screen.js";
import { keepAudible } from "./tones.js";
import { say } from "./voice.js";

export interface Camera {
  video: RefObject<HTMLVideoElement>;
  isOn: Signal<boolean>;
  problem: Signal<string | null>;
  retry: () => void;
}

export interface Frame {
  /** Closed when the handler is done. */
  image: ImageBitmap;
  seconds: number;
  /** Aborted once the screen no longer wants frames. */
  signal: AbortSignal;
}

/** One of the camera's own sizes, so that the browser crops nothing, with all the detail that the finder reads. */
const WANTED = {
  audio: false,
  video: { facingMode: { ideal: "environment" }, width: { ideal: 1280 }, height: { ideal: 960 }, resizeMode: "none" },
};
/** More frames than this would only cost battery. */
const FRAME_MS = 150;
const AFTER_ERROR_MS = 2000;

const PROBLEMS: Record<string, Key> = {
  NotAllowedError: "camera.notAllowed",
  NotFoundError: "camera.missing",
  NotReadableError: "camera.busy",
};

const inFront = signal(!document.hidden);
document.addEventListener("visibilitychange", () => (inFront.value = !document.hidden));

/** `show` is told null whenever live frames start to come, and otherwise why they have stopped. */
async function run(video: HTMLVideoElement, stop: AbortSignal, show: (problem: Key | null) => void): Promise<void> {
  const whenStopped = (release: () => unknown) =>
    stop.aborted ? void release() : stop.addEventListener("abort", release);
  const stream = await navigator.mediaDevices.getUserMedia(WANTED);
  const [track] = stream.getVideoTracks();
  whenStopped(() => track.stop());
  stop.throwIfAborted();
  track.onended = () => show("camera.stopped");
  // Before it plays, or an iPhone shows it full screen or not at all.
  video.muted = video.playsInline = true;
  video.srcObject = stream;
  whenStopped(() => (video.srcObject = null));
  await video.play();
  // A person who is listening does not touch the screen, which would lock.
  keepAwake(stop);
  keepAudible(stop);

  // A call or another app mutes the track, or pauses the video. The last frame then stays, and would pass for the view.
  function check(): void {
    if (track.readyState === "ended") return show("camera.stopped");
    if (!track.muted && video.paused) video.play().catch(() => undefined);
    show(track.muted || video.paused ? "camera.frozen" : null);
  }
  for (const type of ["mute", "unmute"]) track.addEventListener(type, check, { signal: stop });
  for (const type of ["pause", "playing"]) video.addEventListener(type, check, { signal: stop });
  check();
}

/** `instead` says what can be done without a camera. */
export function useCamera({ wanted = true, instead = "" } = {}): Camera {
  const video = useRef<HTMLVideoElement>(null);
  const [isOn, problem, attempt] = [useSignal(false), useSignal<string | null>(null), useSignal(0)];
  const active = wanted && inFront.value;
  // A problem stays on show during another attempt, so that its button keeps the focus.
  useLayoutEffect(() => () => void (problem.value = null), [active]);
  useLayoutEffect(() => {
    if (!active || !video.current) return;
    const stop = new AbortController();
    let shown: Key | null | undefined;
    function show(cause: Key | null): void {
      if (stop.signal.aborted || cause === shown) return;
      shown = cause;
      const hadProblem = problem.value !== null;
      isOn.value = cause === null;
      problem.value = cause && sentences(t(cause), instead);
      if (problem.value || hadProblem) say(problem.value ?? t("camera.recovered"), { important: true });
      if (cause && cause !== "camera.frozen") stop.abort();
    }
    run(video.current, stop.signal, show).catch((error: Error) => show(PROBLEMS[error.name] ?? "camera.failed"));
    return () => {
      stop.abort();
      isOn.value = false;
    };
  }, [active, attempt.value]);
  return { video, isOn, problem, retry: () => attempt.value++ };
}

/** Hands over the newest frame whenever the last one is done with, so frames never queue. Null pauses it. */
export function useFrames(camera: Camera, handle: ((frame: Frame) => Promise<void>) | null): void {
  const latest = useRef(handle);
  latest.current = handle;
  const active = camera.isOn.value && handle !== null;
  useLayoutEffect(() => {
    const video = camera.video.current;
    if (!active || !video) return;
    const stop = new AbortController();
    void (async () => {
      while (!stop.signal.aborted) {
        const start = performance.now();
        let period = FRAME_MS;
        // There is no picture for a moment when the phone is turned.
        const image = await createImageBitmap(video).catch(() => null);
        try {
          if (image) await latest.current?.({ image, seconds: start / 1000, signal: stop.signal });
        } catch (error) {
          if (!stop.signal.aborted && notice.peek()?.text !== messageOf(error)) report(error);
          period = AFTER_ERROR_MS;
        }
        image?.close();
        await new Promise((resolve) => setTimeout(resolve, start + period - performance.now()));
      }
    })();
    return () => stop.abort();
  }, [active]);
}
