/** Recognising the camera's frames: the steady answer, the pictures behind it, and the frames in doubt. */
import { signal, useSignal } from "@preact/signals";
import { copyPhoto, type Look, measurePhoto, type PhotoCopy, type Prediction, type Recognizer } from "fewshot-mobile";
import { useLayoutEffect, useMemo } from "preact/hooks";

import { showsNothing } from "../coach/blank.js";
import { Commentary, type Summary, withCopies } from "../coach/commentary.js";
import { type Doubt, doubtOf, isWanted, withDoubt } from "../coach/doubts.js";
import { watcher } from "../coach/looking.js";
import type { Seen } from "../coach/sight.js";
import { type Camera, type Frame, useFrames } from "../device/camera.js";
import { say } from "../device/voice.js";
import { summaryInWords } from "../language/answers.js";
import { onErasure } from "../state/erasure.js";
import { strictness } from "../state/settings.js";
import { Witnesses } from "./witnesses.js";

export interface Answer {
  summary: Summary;
  /** Every instance of its things. */
  boxed: readonly Seen[];
}

/** An answer that the person has called wrong. It has no view where that cannot be known. */
export interface Disputed {
  /** A name, or the words that were said. Null for none of the objects, and undefined before the first answer. */
  said?: string | null;
  copy?: PhotoCopy;
}

export const doubts = signal<readonly Doubt[]>([]);
onErasure(() => (doubts.value = []));

/** How often a frame may be taken as a doubt. */
const DOUBT_SECONDS = 1;

function startRun(recognizer: Recognizer) {
  return {
    watch: watcher(recognizer, strictness.peek()),
    canFind: recognizer.canFind,
    commentary: new Commentary(),
    witnesses: new Witnesses(),
    said: undefined as Summary | undefined,
    doubted: -Infinity,
  };
}

type Run = ReturnType<typeof startRun>;

async function offerDoubt(run: Run, { image, seconds, signal }: Frame, look: Look, prediction: Prediction) {
  const doubt = doubtOf(prediction);
  if (seconds - run.doubted < DOUBT_SECONDS || !isWanted(doubts.value, doubt)) return;
  if (look.dark || look.blurred || showsNothing(look)) return;
  run.doubted = seconds;
  const copy = await copyPhoto(image);
  signal.throwIfAborted();
  doubts.value = withDoubt(doubts.value, { doubt, guess: prediction.best, look, copy });
}

export function useWatch(camera: Camera, recognizer: Recognizer | null) {
  const answer = useSignal<Answer | null>(null);
  const run = useMemo(() => recognizer && startRun(recognizer), [recognizer, camera.isOn.value]);
  useLayoutEffect(
    () => () => {
      answer.value = null;
      run?.witnesses.keepOnly([]);
    },
    [run],
  );

  useFrames(
    camera,
    run &&
      (async (frame) => {
        const look = measurePhoto(frame.image);
        const view = await run.watch(frame.image, look, frame.seconds);
        frame.signal.throwIfAborted();
        const { summary, isNews } = run.commentary.push(view, frame.seconds);
        const things = summary?.things ?? [];
        for (const { name } of things) {
          const best = view.seen.find((each) => each.name === name);
          if (best) await run.witnesses.offer(frame, best, run.canFind);
        }
        answer.value = summary && { summary, boxed: withCopies(things, view.seen) };
        if (summary && isNews) say(summaryInWords((run.said = summary)));
        run.witnesses.keepOnly([...things, ...(run.said?.things ?? [])].map(({ name }) => name));
        if (view.prediction) await offerDoubt(run, frame, await look, view.prediction);
      }),
  );

  /** One for each name last said. Every empty view gives the same answer, so no frame can stand for that one. */
  async function disputed(): Promise<Disputed[]> {
    if (!run?.said) return [{}];
    const { said, witnesses } = run;
    if (!said.things.length) return [{ said: said.help && summaryInWords(said) }];
    return Promise.all(said.things.map(async ({ name }) => ({ said: name, copy: await witnesses.copyOf(name) })));
  }

  return { answer, disputed };
}
