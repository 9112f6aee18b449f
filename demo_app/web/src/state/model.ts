/** The recogniser, which follows the stored profile: whenever that changes, it is learned. */
import { computed, effect, signal } from "@preact/signals";
import { type Advice, type Profile, Recognizer } from "fewshot-mobile";

import { say } from "../device/voice.js";
import { type Key, t } from "../language/catalogue.js";
import { kindOf } from "../language/errors.js";
import { updateProfile } from "../storage/profile.js";
import { contentsOf, notePhotos, profile } from "./things.js";

export type Work =
  | { state: "idle" }
  | { state: "downloading" | "learning" | "relearning"; done: number; total: number }
  | { state: "failed"; message: string };

/** The entry of a profile that holds what a model has learned from it. */
const STATE_ENTRY = "state.safetensors";

export const work = signal<Work>({ state: "idle" });
export const recognizer = signal<Recognizer | null>(null);

const contents = computed(() => profile.value && contentsOf(profile.value));
const learnedContents = signal<string | null>(null);
/** The recogniser, while it knows exactly what is stored. */
export const ready = computed(() =>
  contents.value === learnedContents.value && profile.value?.objects.length ? recognizer.value : null,
);

let learning: Promise<Advice[] | null> = Promise.resolve(null);

/** Resolves when the newest edit has been learned, with the advice on it, or with null if it could not be for now. */
export async function learned(): Promise<Advice[] | null> {
  const awaited = learning;
  const advice = await awaited;
  return awaited === learning ? advice : learned();
}

export function whenOpen(): Promise<void> {
  let stop: () => void;
  return new Promise<void>((resolve) => (stop = recognizer.subscribe((opened) => opened && resolve()))).then(() =>
    stop(),
  );
}

/** The cause names files and graphs, so it goes to the console, for whoever keeps the site. */
function fail(what: Key, cause: unknown): void {
  console.error(cause);
  recognizer.peek()?.close();
  recognizer.value = learnedContents.value = null;
  const message = t(what);
  work.value = { state: "failed", message };
  say(message, { important: true });
}

export async function openModel(): Promise<void> {
  const onProgress = (done: number, total: number) => (work.value = { state: "downloading", done, total });
  onProgress(0, 0);
  try {
    const opened = await Recognizer.open("model/", { onProgress });
    work.value = { state: "idle" };
    recognizer.value = opened;
    // Fetched now so that the licences show them offline. That screen reports a failure.
    opened.credits().catch(() => undefined);
  } catch (error) {
    if (kindOf(error) === "download") fail("model.notDownloaded", error);
    else fail(kindOf(error) === "unsupported" ? "model.unsupported" : "model.damaged", error);
  }
}

async function learn(learner: Recognizer, wanted: Profile, signal: AbortSignal): Promise<Advice[] | null> {
  const advice: Advice[] = [];
  // An edit drops the adapted state, so one that is there and does not serve is another model's.
  const state = wanted.entries().has(STATE_ENTRY) ? "relearning" : "learning";
  const onProgress = (done: number, total: number) => signal.aborted || (work.value = { state, done, total });
  work.value = { state: "learning", done: 0, total: 1 };
  try {
    await learner.load(wanted, { signal, onProgress, onAdvice: (each) => advice.push(each) });
    signal.throwIfAborted();
  } catch (error) {
    if (!signal.aborted) fail("model.stopped", error);
    return null;
  }
  const withState = learner.profile;
  learnedContents.value = contentsOf(wanted);
  work.value = { state: "idle" };
  // The state only saves learning again at the next start, so it does not matter if there is no room for it.
  await updateProfile((current) => (current === wanted ? withState : current)).catch(() => undefined);
  const strays = advice.flatMap((each) => (each.kind === "stray" ? [each.photo] : []));
  await notePhotos(strays, (note) => ({ isStray: true, ...note })).catch(() => undefined);
  return advice;
}

effect(() => {
  const stop = new AbortController();
  learning =
    recognizer.value && contents.value
      ? learn(recognizer.value, profile.peek() as Profile, stop.signal)
      : Promise.resolve(null);
  return () => stop.abort();
});
