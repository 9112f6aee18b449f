/** Turns the draft into a taught thing, and tells how it went. */
import { signal } from "@preact/signals";
import type { Profile } from "fewshot-mobile";

import { showsNothing } from "../coach/blank.js";
import { watchForMoves } from "../device/focus.js";
import { lookOf } from "../device/looks.js";
import { say } from "../device/voice.js";
import { t } from "../language/catalogue.js";
import { Refusal } from "../language/errors.js";
import { validName } from "../language/names.js";
import { sentences, shortList, titleOf } from "../language/phrases.js";
import { type DraftPhoto, removingFromDraft } from "../storage/drafts.js";
import { draftIsNone, draftName, draftPhotos, draftThing, nameDraft, stopShowing } from "./draft.js";
import { learned, recognizer, whenOpen } from "./model.js";
import { notice, tell } from "./notice.js";
import { edit, profile } from "./things.js";

/** From the press of Teach until the thing has been learned, or is left to wait for the model. */
export const isTeaching = signal(false);

export function withPhotos(start: Profile, name: string | null, photos: readonly DraftPhoto[]): Profile {
  let sum = start;
  for (const take of new Set(photos.map((photo) => photo.take))) {
    const frames = photos.filter((photo) => photo.take === take);
    sum = sum.add(name, frames, { recording: take !== null });
  }
  return sum;
}

/** Such photos come in while they are said to show none of the things, or from an older app's draft. */
async function refuseBlank(photos: readonly DraftPhoto[], isNone: boolean): Promise<void> {
  const looks = await Promise.all(photos.map(lookOf));
  const blank = looks.flatMap((look, place) => (showsNothing(look, isNone) ? [place + 1] : []));
  if (blank.length) throw new Refusal(t("teach.showsNothing", { count: blank.length, photos: shortList(blank) }));
}

async function announceLearning(name: string | null, count: number, hasMoved: () => boolean): Promise<void> {
  await whenOpen();
  const start = performance.now();
  const advice = await learned();
  if (!advice) return;
  const strays = advice.filter((each) => each.kind === "stray" && each.object === name).length;
  const pair = advice.find((each) => each.kind === "confusable")?.objects;
  const id = profile.value?.find(name ?? "")?.id;
  // Only a model that has a finder can see a thing from afar.
  const isChecked = name !== null && !strays && recognizer.peek()?.canFind;
  const text = sentences(
    t("teach.learned", { name: titleOf(name), count, seconds: (performance.now() - start) / 1000 }),
    strays > 0 && t("teach.strays", { count: strays }),
    pair && t("teach.confusable", { first: pair[0], second: pair[1] }),
    isChecked && t("teach.checkNext"),
  );
  let [label, screen] = [t("teach.try"), "#/recognise"];
  if (isChecked) [label, screen] = [t("check.start"), `#/teach/${id}`];
  if (strays) [label, screen] = [t("teach.check", { count: strays }), `#/things/${id}`];
  tell(text, { label, run: () => (location.hash = screen), leavesFocus: hasMoved() });
}

async function teach(): Promise<void> {
  const hasMoved = watchForMoves();
  const photos = draftPhotos.value;
  const [typed, id, isNone] = [draftName.value, draftThing.value, draftIsNone.value];
  let name = isNone ? null : validName(typed);
  await refuseBlank(photos, isNone);
  const { added } = await edit((current) => {
    if (!isNone) name = current.objects.find((object) => object.id === id)?.name ?? name;
    return withPhotos(current, name, photos);
  }, removingFromDraft(photos));
  stopShowing(photos);
  // The person may have begun to type the next name.
  if (draftName.value === typed) nameDraft("");
  draftIsNone.value = false;

  if (!added.length) return tell(t("teach.known", { name: titleOf(name), count: photos.length }));
  if (recognizer.value) return announceLearning(name, added.length, hasMoved);
  tell(t("teach.saved", { name: titleOf(name) }));
  void announceLearning(name, added.length, () => true);
}

/** If the photos cannot be stored, they stay in the draft for another try. */
export async function teachDraft(): Promise<void> {
  if (isTeaching.value) return;
  notice.value = null;
  isTeaching.value = true;
  say(t("teach.learning"));
  await teach().finally(() => (isTeaching.value = false));
}
