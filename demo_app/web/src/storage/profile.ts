/** The stored profile. */
import { Profile } from "fewshot-mobile";

import { commit, database, inTurn, type Writes } from "./database.js";

/** What this tab last read or wrote. */
let known: { revision: unknown; profile: Profile; entries: Map<string, Blob> } | undefined;

async function read() {
  const db = await database();
  const revision = await db.get("notes", "revision");
  if (known && known.revision === revision) return known;
  const entries = new Map<string, Blob>();
  for await (const { key, value } of db.transaction("entries").store) entries.set(key, new Blob([value]));
  return (known = { revision, entries, profile: entries.size ? await Profile.fromEntries(entries) : Profile.empty() });
}

async function write(profile: Profile, before: Map<string, Blob>, alongside?: Writes): Promise<void> {
  const [entries, revision] = [profile.entries(), crypto.randomUUID()];
  const changed: [string, ArrayBuffer][] = [];
  for (const [name, blob] of entries) if (before.get(name) !== blob) changed.push([name, await blob.arrayBuffer()]);
  await commit(function* (transaction) {
    const store = transaction.objectStore("entries");
    for (const name of before.keys()) if (!entries.has(name)) yield store.delete(name);
    for (const [name, bytes] of changed) yield store.put(bytes, name);
    if (alongside) yield* alongside(transaction);
    yield transaction.objectStore("notes").put(revision, "revision");
  });
  known = { revision, profile, entries };
}

export type Change = (profile: Profile) => Profile | Promise<Profile>;

/**
 * Applies a change to the newest profile, whichever tab wrote it. With no change it only reads. What goes `alongside`
 * is in the same transaction, so a photo that moves from or to the profile is always in exactly one place.
 */
export function updateProfile(change: Change = (same) => same, alongside?: Writes): Promise<Profile> {
  return inTurn(async () => {
    const { profile, entries } = await read();
    const next = await change(profile);
    if (next !== profile || alongside) await write(next, entries, alongside);
    return next;
  });
}
