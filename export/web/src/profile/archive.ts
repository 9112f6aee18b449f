/** The zip around a profile. Sizes are checked from its directory, before anything is unpacked. */
import { BlobReader, BlobWriter, type FileEntry, ZipReader, ZipWriter } from "@zip.js/zip.js/lib/zip-core-custom.js";

import { bytesOf } from "../support/bytes.js";
import { staysInside } from "../support/document.js";
import { FsmError, tooLarge } from "../support/errors.js";
import { LIMITS } from "../support/limits.js";
import { damaged, INDEX_FILE, notAProfile, parseIndex, photosOf, STATE_FILE } from "./index-file.js";

/** Room for the entries of later versions, besides the photos. */
const MOST_ENTRIES = 2 * LIMITS.photos;
const OPTIONS = { useWebWorkers: false };
/** A fixed date, so that a profile says nothing of when its photos were taken and equal profiles are equal files. */
const WRITING = {
  ...OPTIONS,
  level: 0,
  lastModDate: new Date(1980, 0, 1),
  extendedTimestamp: false,
  dataDescriptor: false,
};
/** Starts the name of an entry that is held in a zip of its own. No path can start so. */
const PACKED = "packed:";

type Writer = ZipWriter<Blob>;

/** Photos and tensors hardly shrink. Unpacking any other such entry would let a small file fill the memory. */
const growsTooMuch = (entry: FileEntry) => entry.uncompressedSize > LIMITS.entryGrowth * entry.compressedSize;

function checkSize({ filename, uncompressedSize }: FileEntry, limit: number): void {
  if (uncompressedSize > limit)
    throw tooLarge(`The profile's ${filename} is larger than the limit of ${limit / 2 ** 20} MiB.`);
}

async function list(file: Blob): Promise<FileEntry[]> {
  const entries: FileEntry[] = [];
  // The default, code page 437, would turn a control character into a sign and let it pass.
  const reader = new ZipReader(new BlobReader(file), { ...OPTIONS, filenameEncoding: "utf-8" });
  try {
    for await (const entry of reader.getEntriesGenerator()) {
      if (!entry.directory && entries.push(entry) > MOST_ENTRIES) break;
    }
  } catch (cause) {
    throw new FsmError("This file is not a profile, or it was cut short.", { cause });
  }
  if (entries.length > MOST_ENTRIES) throw tooLarge(`A profile holds at most ${LIMITS.photos} photos.`);
  return entries;
}

function byName(entries: FileEntry[]): Map<string, FileEntry> {
  if (entries.reduce((sum, entry) => sum + entry.uncompressedSize, 0) > LIMITS.profileBytes) {
    throw tooLarge("The profile is larger than the limit of 4 GiB.");
  }
  const named = new Map<string, FileEntry>();
  for (const entry of entries) {
    if (entry.filename.startsWith("photos/")) checkSize(entry, LIMITS.photoBytes);
    if (!staysInside(entry.filename)) throw damaged(`the path ${entry.filename} leaves it`);
    if (named.has(entry.filename)) throw damaged(`it holds ${entry.filename} twice`);
    named.set(entry.filename, entry);
  }
  return named;
}

const cannotUnpack = (entry: FileEntry) => () => {
  throw damaged(`${entry.filename} cannot be unpacked`);
};

function unpacked(entry: FileEntry, limit: number): Promise<Blob> {
  checkSize(entry, limit);
  return entry.getData(new BlobWriter(), { checkSignature: true }).catch(cannotUnpack(entry));
}

async function written(fill: (writer: Writer) => Promise<void>): Promise<Blob> {
  const writer = new ZipWriter(new BlobWriter("application/octet-stream"), WRITING);
  await fill(writer);
  return writer.close();
}

async function copyPacked(entry: FileEntry, writer: Writer): Promise<void> {
  const { filename, compressionMethod, uncompressedSize, signature } = entry;
  const packed = await entry.getData(new BlobWriter(), { passThrough: true });
  const options = { passThrough: true, level: undefined, compressionMethod, uncompressedSize, signature };
  await writer.add(filename, new BlobReader(packed), options);
}

export async function unzip(file: Blob): Promise<Map<string, Blob>> {
  const entries = byName(await list(file));
  const indexEntry = entries.get(INDEX_FILE);
  if (!indexEntry) throw notAProfile();
  const indexFile = await unpacked(indexEntry, LIMITS.indexBytes);
  const index = parseIndex(await bytesOf(indexFile));
  const photos = new Set(photosOf(index).map((photo) => photo.file));
  const files = new Map([[INDEX_FILE, indexFile]]);
  entries.delete(INDEX_FILE);
  for (const [name, entry] of entries) {
    if (photos.has(name)) {
      files.set(name, await unpacked(entry, LIMITS.photoBytes));
    } else if (name === STATE_FILE || name === index.state?.file) {
      // It is only a cache, and is relearned.
      const state = growsTooMuch(entry) ? undefined : await unpacked(entry, Infinity).catch(() => undefined);
      if (state) files.set(name, state);
    } else if (growsTooMuch(entry)) {
      files.set(PACKED + name, await written((writer) => copyPacked(entry, writer)).catch(cannotUnpack(entry)));
    } else {
      files.set(name, await unpacked(entry, Infinity));
    }
  }
  return files;
}

export function zip(files: ReadonlyMap<string, Blob>): Promise<Blob> {
  return written(async (writer) => {
    for (const [name, content] of files) {
      if (!name.startsWith(PACKED)) await writer.add(name, new BlobReader(content));
      // After a merge, the other profile may have brought an entry of the same name.
      else if (!files.has(name.slice(PACKED.length))) await copyPacked((await list(content))[0], writer);
    }
  });
}
