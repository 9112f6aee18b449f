/** Recently deleted. Each deletion is kept as a small profile of its own, which merges back by its ids. */
import { Profile } from "fewshot-mobile";

import { database, type Writes } from "./database.js";

export interface Deletion {
  readonly id: string;
  readonly at: number;
  /** A whole thing, some photos of one, or photos from a draft. */
  readonly kind: "thing" | "photos" | "untaught";
  readonly contents: Profile;
}

type Stored = Omit<Deletion, "contents"> & { entries: [string, ArrayBuffer][] };

const keyOf = (id: string) => `deleted ${id}`;
const allKeys = () => IDBKeyRange.bound(keyOf(""), keyOf("\uffff"));

export const deletionOf = (kind: Deletion["kind"], contents: Profile): Deletion => ({
  id: crypto.randomUUID(),
  at: Date.now(),
  kind,
  contents,
});

export const countBin = async (): Promise<number> => (await database()).count("notes", allKeys());

export const isInBin = async ({ id }: Deletion): Promise<boolean> =>
  (await (await database()).count("notes", keyOf(id))) > 0;

/** The newest first. */
export async function readBin(): Promise<Deletion[]> {
  const records = (await (await database()).getAll("notes", allKeys())) as Stored[];
  const opened = records.map(async ({ entries, ...about }) => {
    const blobs = new Map(entries.map(([name, bytes]) => [name, new Blob([bytes], { type: typeOf(name) })]));
    return { ...about, contents: await Profile.fromEntries(blobs) };
  });
  return (await Promise.all(opened)).sort((a, b) => b.at - a.at);
}

/** A photo that goes back to a draft is later named by its type. */
const typeOf = (name: string) => (name.endsWith(".png") ? "image/png" : "image/jpeg");

export async function addingToBin({ contents, ...about }: Deletion): Promise<Writes> {
  const record: Stored = { ...about, entries: [] };
  for (const [name, blob] of contents.entries()) record.entries.push([name, await blob.arrayBuffer()]);
  return (transaction) => [transaction.objectStore("notes").put(record, keyOf(about.id))];
}

export const removingFromBin = (deletions: readonly Deletion[]): Writes =>
  function* (transaction) {
    for (const { id } of deletions) yield transaction.objectStore("notes").delete(keyOf(id));
  };
