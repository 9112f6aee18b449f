/**
 * Photos that have been taken and not yet taught. Each open tab holds a numbered slot of its own, so two drafts never
 * mix. Slot 0 has the keys of the first release's only draft.
 */
import type { PhotoCopy } from "fewshot-mobile";

import { database, STORE_NAME, type Writes } from "./database.js";

export interface DraftPhoto extends PhotoCopy {
  /** When it was taken. */
  readonly at: number;
  /** Shared by the frames of one recording. */
  readonly take: number | null;
}

/** A tab that has just been closed or reloaded may take a moment to let go. */
const RELEASE_MS = 1000;
const MOST_TABS = 1000;

let slot = 0;

/** The key under which this tab's draft stores something. */
export const inSlot = (key: string): string => (slot ? `${key} ${slot}` : key);

/** Takes a slot for as long as the tab lives, if it can be had. */
function take(wanted: number, options: LockOptions): Promise<boolean> {
  return new Promise((resolve) => {
    const hold = (lock: Lock | null) => {
      if (lock) slot = wanted;
      resolve(lock !== null);
      return lock && new Promise(() => undefined);
    };
    navigator.locks.request(`${STORE_NAME} draft ${wanted}`, options, hold).catch(() => resolve(false));
  });
}

async function takeSlot(): Promise<void> {
  const keys = await (await database()).getAllKeys("draft");
  for (const used of new Set(keys.map((key) => Number(key.split(" ")[1] ?? 0)))) {
    if (await take(used, { signal: AbortSignal.timeout(RELEASE_MS) })) return;
  }
  for (let free = 0; free < MOST_TABS; free++) if (await take(free, { ifAvailable: true })) return;
}

/** Takes up a draft that a closed tab left, or else starts an empty one. */
export async function openDraft(): Promise<DraftPhoto[]> {
  await takeSlot();
  const records = await (await database()).getAll("draft");
  return records
    .filter((record) => (record.slot ?? 0) === slot)
    .map(({ bytes, type, ...photo }) => ({ ...photo, blob: new Blob([bytes], { type }) }))
    .sort((a, b) => a.at - b.at);
}

export async function addingToDraft(photos: readonly DraftPhoto[]): Promise<Writes> {
  const records = await Promise.all(
    photos.map(async ({ blob, ...photo }) => ({ ...photo, slot, type: blob.type, bytes: await blob.arrayBuffer() })),
  );
  return function* (transaction) {
    for (const record of records) yield transaction.objectStore("draft").put(record, inSlot(record.sha256));
  };
}

export const removingFromDraft = (photos: readonly DraftPhoto[]): Writes =>
  function* (transaction) {
    for (const photo of photos) yield transaction.objectStore("draft").delete(inSlot(photo.sha256));
  };
