/** Leading the person to one thing. The words and the tones keep their own time, so neither waits for the model. */
import { useSignal } from "@preact/signals";
import { measurePhoto, type Recognizer } from "fewshot-mobile";
import { useLayoutEffect, useMemo } from "preact/hooks";

import { type Cue, Guide, signalFor } from "../coach/guide.js";
import { seeker } from "../coach/looking.js";
import { Pacer, TICK_SECONDS } from "../coach/pacer.js";
import { type Camera, useFrames } from "../device/camera.js";
import { play } from "../device/tones.js";
import { say } from "../device/voice.js";
import { cueInWords } from "../language/answers.js";
import { strictness } from "../state/settings.js";

const LOOKING: Cue = { state: "looking" };

/** Null while the camera or the model is not ready. */
export function useGuidance(camera: Camera, recognizer: Recognizer | null, name: string): Cue | null {
  const cue = useSignal(LOOKING);
  const run = useMemo(
    () => recognizer && camera.isOn.value && { guide: new Guide(), seek: seeker(recognizer, name, strictness.peek()) },
    [recognizer, name, camera.isOn.value],
  );

  useFrames(
    camera,
    run
      ? async ({ image, seconds, signal }) => {
          // After a frame that failed, the last cue may no longer be true.
          const sight = await run.seek(image, measurePhoto(image)).catch((error: unknown) => {
            cue.value = LOOKING;
            throw error;
          });
          signal.throwIfAborted();
          cue.value = run.guide.push(sight, seconds);
        }
      : null,
  );

  useLayoutEffect(() => {
    if (!run) return;
    const pacer = Pacer.forGuidance();
    const timer = setInterval(() => {
      const words = cueInWords(cue.peek());
      if (pacer.isDue(words, performance.now() / 1000)) say(words);
    }, 1000 * TICK_SECONDS);
    return () => {
      clearInterval(timer);
      cue.value = LOOKING;
    };
  }, [run]);

  const isSounding = run && signalFor(cue.value) !== undefined;
  useLayoutEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const beat = () => {
      const signal = signalFor(cue.peek());
      if (!signal) return;
      play(signal.pulse);
      timer = setTimeout(beat, 1000 * signal.period);
    };
    if (isSounding) beat();
    return () => clearTimeout(timer);
  }, [isSounding]);

  return run ? cue.value : null;
}
