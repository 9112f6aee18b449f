/** Whatever is deleted goes to Recently deleted, and comes back from there. */
import { Profile } from "fewshot-mobile";

import { t } from "../language/catalogue.js";
import { isStorageFull, Refusal } from "../language/errors.js";
import { titleOf } from "../language/phrases.js";
import { addingToBin, type Deletion, deletionOf, isInBin, removingFromBin } from "../storage/bin.js";
import { commit, inTurn, type Writes } from "../storage/database.js";
import { addingToDraft, type DraftPhoto, removingFromDraft } from "../storage/drafts.js";
import { draftPhotos, isInDraft, stopShowing } from "./draft.js";
import { report, tell } from "./notice.js";
import { withPhotos } from "./teaching.js";
import { edit, notePhotos, photosOf, profile, showStored } from "./things.js";

export function describe({ kind, contents }: Deletion): string {
  const [thing] = contents.objects;
  const count = photosOf(contents).length;
  if (kind === "untaught") return t("deleted.untaught", { count });
  if (kind === "thing") return thing.name;
  const present = profile.peek()?.objects.find((object) => object.id === thing?.id);
  return t("deleted.photosOf", { count, name: titleOf((present ?? thing)?.name ?? null) });
}

const both = (first: Writes, second: Writes): Writes =>
  function* (transaction) {
    yield* first(transaction);
    yield* second(transaction);
  };

const idsIn = (contents: Profile) => photosOf(contents).map((photo) => photo.id);

const without = (current: Profile, ids: readonly string[]) => ids.reduce((rest, id) => rest.forgetPhoto(id), current);

const undoing = (deletion: Deletion) => ({ label: t("app.undo"), run: () => restore(deletion) });

/** A full device has no room for the move, and its owner must still be able to free some. */
function offerForGood(error: unknown, deletion: Deletion, remove: () => Promise<unknown>): void {
  if (!isStorageFull(error)) throw error;
  const what = describe(deletion);
  const run = () => remove().then(() => tell(t("deleted.done", { what })));
  report(t("deleted.noRoom", { what }), { label: t("deleted.forGood"), run, leavesFocus: true });
}

/** `choose` picks from the newest profile. A thing goes with its last photo. */
export async function deleteTaught(choose: (current: Profile) => readonly { id: string }[]): Promise<void> {
  const chosen = (current: Profile) => current.only(choose(current).map((photo) => photo.id));
  let deletion!: Deletion;
  let keeping: Writes;
  async function change(current: Profile): Promise<Profile> {
    const contents = chosen(current);
    if (!idsIn(contents).length) throw new Refusal(t("thing.gone"));
    const rest = without(current, idsIn(contents));
    deletion = deletionOf(rest.objects.length < current.objects.length ? "thing" : "photos", contents);
    keeping = await addingToBin(deletion);
    return rest;
  }
  try {
    await edit(change, (transaction) => keeping(transaction));
  } catch (error) {
    return offerForGood(error, deletion, () => edit((current) => without(current, idsIn(chosen(current)))));
  }
  tell(t("deleted.moved", { what: describe(deletion) }), undoing(deletion));
}

export async function deleteUntaught(photos: readonly DraftPhoto[]): Promise<void> {
  const deletion = deletionOf("untaught", withPhotos(Profile.empty(), null, photos));
  async function remove(writes: Writes): Promise<void> {
    await inTurn(() => commit(writes));
    stopShowing(photos);
    await showStored();
  }
  try {
    await remove(both(removingFromDraft(photos), await addingToBin(deletion)));
  } catch (error) {
    return offerForGood(error, deletion, () => remove(removingFromDraft(photos)));
  }
  tell(t("teach.removed", { count: photos.length }), undoing(deletion));
}

async function refuseIfGone(deletion: Deletion): Promise<void> {
  if (!(await isInBin(deletion))) throw new Refusal(t("deleted.gone"));
}

async function restoreUntaught(deletion: Deletion): Promise<void> {
  const now = Date.now();
  const recordings = deletion.contents.none.map((photo) => photo.recording);
  const photos = deletion.contents.none
    .filter((photo) => !isInDraft(photo))
    .map(({ blob, sha256, width, height, recording }) => {
      const take = recording === null ? null : now + recordings.indexOf(recording);
      return { blob, sha256, width, height, take, at: now };
    });
  await inTurn(async () => {
    await refuseIfGone(deletion);
    await commit(both(await addingToDraft(photos), removingFromBin([deletion])));
  });
  draftPhotos.value = [...draftPhotos.value, ...photos];
  await showStored();
  tell(t("deleted.restoredToTeach", { what: describe(deletion) }));
}

export async function restore(deletion: Deletion): Promise<void> {
  if (deletion.kind === "untaught") return restoreUntaught(deletion);
  const change = (current: Profile) => refuseIfGone(deletion).then(() => current.merge(deletion.contents));
  await edit(change, removingFromBin([deletion]));
  tell(t("deleted.restored", { what: describe(deletion) }));
}

export async function deleteForGood(deletions: readonly Deletion[]): Promise<void> {
  await inTurn(() => commit(removingFromBin(deletions)));
  await showStored();
  // An import may have brought the same photos back.
  const taught = new Set(idsIn(profile.value as Profile));
  const gone = deletions.flatMap(({ contents }) => idsIn(contents)).filter((id) => !taught.has(id));
  await notePhotos(gone, () => undefined);
}
