/** Reads picked files into the draft. It goes on when Teach is left, and the draft cannot be taught until it ends. */
import { signal } from "@preact/signals";
import { isNamedRaw, type PhotoCopy } from "fewshot-mobile";

import { showsNothing } from "../coach/blank.js";
import { framesOf, isVideo } from "../device/clip.js";
import { lookOf } from "../device/looks.js";
import { type Fault, FileFault, openPhoto } from "../device/photo-file.js";
import { besidePhotos } from "../device/shots.js";
import { say } from "../device/voice.js";
import { t } from "../language/catalogue.js";
import { messageOf } from "../language/errors.js";
import { fileName, sentences, shortList } from "../language/phrases.js";
import { draftIsNone, draftPhotos, isInDraft, keepPhoto } from "./draft.js";
import { onErasure } from "./erasure.js";
import { notice, report, tell } from "./notice.js";

export const reading = signal<{ done: number; total: number } | null>(null);

let stop: AbortController | undefined;
onErasure(() => stop?.abort());

/** What there is to say, by kind, so that a hundred bad files make one short message. */
class Outcome {
  added = 0;
  readonly faults = new Map<Fault, string[]>();
  readonly poor = { dark: [] as number[], blurred: [] as number[] };
  notStored?: string;

  refuse(file: File, error: unknown): void {
    const fault = error instanceof FileFault ? error.fault : "unreadable";
    this.faults.set(fault, [...(this.faults.get(fault) ?? []), fileName(file)]);
  }

  announce(): void {
    const remark = (kind: "dark" | "blurred", numbers = this.poor[kind]) =>
      numbers.length > 0 && t(`files.${kind}`, { count: numbers.length, photos: shortList(numbers) });
    const text = sentences(
      t("files.added", { count: this.added }),
      this.notStored,
      ...[...this.faults].map(([fault, files]) =>
        t(`files.${fault}`, { count: files.length, files: shortList(files) }),
      ),
      remark("dark"),
      remark("blurred"),
    );
    const hasFault = [...this.faults.keys()].some((fault) => fault !== "companion");
    (hasFault || this.notStored ? report : tell)(text);
  }
}

async function photosIn(file: File, besidePhoto: boolean): Promise<{ copies: PhotoCopy[]; take: number | null }> {
  if (besidePhoto && isNamedRaw(file.name)) throw new FileFault("companion", file);
  const take = (await isVideo(file)) ? Date.now() : null;
  const all = take === null ? [(await openPhoto(file)).copy] : await framesOf(file, besidePhoto);
  const looks = await Promise.all(all.map(lookOf));
  const visible = all.filter((_, place) => !showsNothing(looks[place], draftIsNone.peek()));
  if (!visible.length) throw new FileFault("blank", file);
  const copies = visible.filter((copy) => !isInDraft(copy));
  if (!copies.length) throw new FileFault("repeated", file);
  return { copies, take };
}

async function read(file: File, besidePhoto: boolean, outcome: Outcome, signal: AbortSignal): Promise<void> {
  const { copies, take } = await photosIn(file, besidePhoto);
  for (const copy of copies) {
    const { dark, blurred } = await lookOf(copy);
    if (signal.aborted) return;
    await keepPhoto(copy, take).catch((error) => (outcome.notStored = messageOf(error)));
    outcome.added++;
    if (draftIsNone.peek()) continue;
    if (dark) outcome.poor.dark.push(draftPhotos.value.length);
    else if (blurred && take === null) outcome.poor.blurred.push(draftPhotos.value.length);
  }
}

export async function readFiles(files: File[]): Promise<void> {
  const { signal } = (stop = new AbortController());
  const outcome = new Outcome();
  const companions = besidePhotos(files);
  notice.value = null;
  say(t("files.reading", { count: files.length }), { important: true });
  for (const [done, file] of files.entries()) {
    if (signal.aborted) break;
    reading.value = { done, total: files.length };
    await read(file, companions.has(file), outcome, signal).catch((error) => outcome.refuse(file, error));
  }
  reading.value = null;
  if (!signal.aborted) outcome.announce();
}
