/** One tab of the app, with only its storage. It runs in a frame, so that closing it is one call. */
import { type PhotoCopy, Profile } from "fewshot-mobile";

import { addingToBin, deletionOf, readBin, removingFromBin } from "../../../demo_app/web/src/storage/bin.js";
import { commit, database, inTurn } from "../../../demo_app/web/src/storage/database.js";
import { addingToDraft, type DraftPhoto, removingFromDraft } from "../../../demo_app/web/src/storage/drafts.js";
import { updateProfile } from "../../../demo_app/web/src/storage/profile.js";
import { bytesOf, sha256, utf8 } from "../../../export/web/src/support/bytes.js";

export type Edit =
  | { kind: "take"; photos: string[] }
  | { kind: "teach"; name: string }
  | { kind: "delete"; name: string }
  | { kind: "restore" }
  | { kind: "rename"; name: string; to: string };

/** Where each photo is: `draft`, `thing <name>` or `bin <name>`. A photo is known by the word that its bytes repeat. */
export type Places = Record<string, string>;

/** Called before each request, and at its success. */
export type OnStep = (transaction: IDBTransaction, isBeforeRequest: boolean) => void;

const REPEATS = 2000;

async function photoOf(word: string): Promise<DraftPhoto> {
  const bytes = utf8(`${word} `.repeat(REPEATS));
  return { blob: new Blob([bytes]), sha256: await sha256(bytes), width: 1, height: 1, at: 0, take: null };
}

async function wordOf(photo: PhotoCopy): Promise<string> {
  const bytes = await bytesOf(photo.blob);
  if ((await sha256(bytes)) !== photo.sha256) throw new Error("A photo does not match its hash.");
  return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(32)));
}

/** Not by `openDraft`, which waits for the slot of a tab that has just been closed. */
async function draft(): Promise<DraftPhoto[]> {
  const records = await (await database()).getAll("draft");
  return records.map(({ bytes, ...photo }) => ({ ...photo, blob: new Blob([bytes]) }));
}

/** Each moves photos as the app's own screens do. */
async function apply(edit: Edit): Promise<unknown> {
  if (edit.kind === "rename") return updateProfile((profile) => profile.rename(edit.name, edit.to));
  if (edit.kind === "take") {
    const writes = await addingToDraft(await Promise.all(edit.photos.map(photoOf)));
    return inTurn(() => commit(writes));
  }
  if (edit.kind === "teach") {
    const photos = await draft();
    return updateProfile((profile) => profile.add(edit.name, photos), removingFromDraft(photos));
  }
  if (edit.kind === "restore") {
    const bin = await readBin();
    const all = bin.reduce((joined, { contents }) => joined.merge(contents), Profile.empty());
    return updateProfile((profile) => profile.merge(all), removingFromBin(bin));
  }
  const before = await updateProfile();
  const gone = before.only(before.find(edit.name)?.photos.map((photo) => photo.id) ?? []);
  return updateProfile((profile) => profile.forget(edit.name), await addingToBin(deletionOf("thing", gone)));
}

async function places(): Promise<Places> {
  const profile = await updateProfile();
  const groups: [string, readonly PhotoCopy[]][] = [["draft", await draft()]];
  for (const { name, photos } of profile.objects) groups.push([`thing ${name}`, photos]);
  for (const { contents } of await readBin())
    for (const { name, photos } of contents.objects) groups.push([`bin ${name}`, photos]);
  const found: Places = {};
  for (const [place, photos] of groups) {
    for (const word of await Promise.all(photos.map(wordOf))) {
      if (word in found) throw new Error(`The photo ${word} is in two places.`);
      found[word] = place;
    }
  }
  const taught = profile.objects.flatMap((object) => object.photos).length;
  if ((await (await database()).count("entries")) > taught + 1) throw new Error("A forgotten photo is still stored.");
  return found;
}

let onStep: OnStep | undefined;

for (const method of ["put", "delete"] as const) {
  const original = Reflect.get(IDBObjectStore.prototype, method) as (...given: unknown[]) => IDBRequest;
  Reflect.set(IDBObjectStore.prototype, method, function (this: IDBObjectStore, ...given: unknown[]) {
    onStep?.(this.transaction, true);
    const request = original.apply(this, given);
    request.addEventListener("success", () => onStep?.(this.transaction, false));
    return request;
  });
}

const tab = { apply, places, watch: (watcher?: OnStep) => void (onStep = watcher) };
export type Tab = typeof tab;
Object.assign(window, { tab });
