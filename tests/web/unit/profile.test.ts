import { readFileSync } from "node:fs";
import { join } from "node:path";

import { BlobReader, BlobWriter, type FileEntry, ZipReader, ZipWriter } from "@zip.js/zip.js/lib/zip-core-native.js";
import { FsmError, objectName, Profile } from "fewshot-mobile";
import { describe, expect, test } from "vitest";

import { zip } from "../../../export/web/src/profile/archive.js";
import type { Index } from "../../../export/web/src/profile/index-file.js";
import { CONFORMANCE } from "../support/conformance.js";
import { TINY } from "../support/programs.js";

const bytes = new Uint8Array(readFileSync(join(TINY, "../profile.fsm")));
const fixture = await Profile.read(new Blob([bytes]));

const counts = ({ objects }: Profile) => objects.map(({ name, photos }) => `${name}: ${photos.length}`);
const indexOf = async (profile: Profile) => JSON.parse(await profile.entries().get("index.json")!.text()) as Index;
const reopened = async (profile: Profile) => Profile.read(await profile.write());
const photosOf = (name: string) => fixture.find(name)!.photos;

async function spoiled(change: (index: Index, entries: Map<string, Blob>) => unknown): Promise<Blob> {
  const [index, entries] = [await indexOf(fixture), fixture.entries()];
  change(index, entries);
  return zip(entries.set("index.json", new Blob([JSON.stringify(index)])));
}

test("the profile of format 1 opens", () => {
  expect(counts(fixture)).toEqual(["10: 3", "2: 3", "clé: 2"]);
  expect(fixture.none).toHaveLength(2);
  expect(new Set(photosOf("10").map((photo) => photo.recording))).toEqual(
    new Set(["373352d1d099609f985a1a194c1e54c8"]),
  );
  expect(photosOf("cle\u0301")[1]).toMatchObject({ width: 144, height: 192, recording: null });
});

test("a writer keeps the fields and entries that it does not know", async () => {
  const edited = await reopened(fixture.rename("clé", "key").add("hat", photosOf("10")).forget("10"));
  const index = await indexOf(edited);
  expect(index).toMatchObject({ later: { numbers: [1, 2.5, null] }, model: { later: "on the model" } });
  expect(index.objects.find((object) => object.name === "key")).toMatchObject({ later: "on an object" });
  expect(index.objects[0].photos[0]).toMatchObject({ later: "on a photo" });
  expect(await edited.entries().get("later/note.txt")?.text()).toBe(
    await fixture.entries().get("later/note.txt")!.text(),
  );
});

test("forgetting removes the photos, the name and the state from the file, and renaming keeps the state", async () => {
  const ids = fixture.objects.map((object) => object.id);
  const learned = await fixture.withState(new TextEncoder().encode("the adapted state"), ids, "bundle", "tiny");
  expect(await learned.rename("2", "two").stateFor("bundle")).toMatchObject({ ids });
  expect(await learned.stateFor("another bundle")).toBeUndefined();
  const file = Buffer.from(await (await learned.forget("clé").write()).arrayBuffer());
  const holds = async (blob: Blob) => file.includes(Buffer.from(await blob.arrayBuffer()));
  expect(await Promise.all([photosOf("2")[0], ...photosOf("clé")].map((photo) => holds(photo.blob)))).toEqual([
    true,
    false,
    false,
  ]);
  expect(["clé", "the adapted state"].filter((text) => file.includes(text))).toEqual([]);
});

test("an object goes with its last photo, and a repeated photo is passed over", () => {
  const [first, second] = photosOf("clé");
  expect(counts(fixture.forgetPhoto(first.id).forgetPhoto(second.id))).toEqual(["10: 3", "2: 3"]);
  expect(fixture.add("clé", [first])).toBe(fixture);
});

test("merging knows a renamed object, and keeps apart one that was taught afresh", async () => {
  const other = fixture.rename("2", "two").add("clé", photosOf("10"), { recording: true });
  expect(counts(await reopened(fixture.merge(other)))).toEqual(["10: 3", "2: 3", "clé: 5"]);
  const retaught = fixture.forget("2").add("two", photosOf("2"));
  expect(counts(await reopened(retaught.merge(fixture)))).toEqual(["10: 3", "2: 3", "clé: 2", "two: 3"]);
});

test("photos that were set aside go back to their object, whatever it is called by then", async () => {
  const [{ id }] = photosOf("2");
  const aside = await reopened(fixture.only([id]));
  expect(counts(aside)).toEqual(["2: 1"]);
  const restored = fixture.forgetPhoto(id).rename("2", "two").merge(aside);
  expect(restored.find("two")?.photos.at(-1)?.id).toBe(id);
});

test("names are ordered by their UTF-8 bytes, and tidied as in Python", () => {
  const profile = ["😀", "～"].reduce((sum, name) => sum.add(name, photosOf("2")), Profile.empty());
  expect(counts(profile)).toEqual(["～: 3", "😀: 3"]);
  expect(["\u00a0cle\u0301\n", "\ufeffx", "😀".repeat(200)].map(objectName)).toEqual([
    "clé",
    "\ufeffx",
    "😀".repeat(200),
  ]);
  for (const name of ["", " ", "a\tb", "\ud800", "x".repeat(201)]) expect(() => objectName(name)).toThrow(FsmError);
});

describe("a file from someone else is refused", () => {
  const firstPhoto = (index: Index) => index.objects[0].photos[0];
  test.each<[RegExp, Parameters<typeof spoiled>[0]]>([
    [/has format 2, and this version reads format 1/, (index) => Object.assign(index, { format: 2 })],
    [/does not describe a fewshot-mobile profile/, (index) => Object.assign(index, { kind: "fsm-bundle" })],
    [/the name "2" is used twice/, (index) => (index.objects[1].name = "2 ")],
    [/control characters/, (index) => (index.objects[1].name = "\x1b[2J")],
    [/photos.0.file is missing or wrong/, (index) => (firstPhoto(index).file = "../outside.png")],
    [/the path later\/a:b leaves it/, (_, entries) => entries.set("later/a:b", new Blob(["x"]))],
    [/\.png is missing/, (index, entries) => entries.delete(firstPhoto(index).file)],
    [
      /a photo of "2" does not match its hash/,
      (index, entries) => entries.set(firstPhoto(index).file, new Blob(["x"])),
    ],
    [/of the size that the index states/, (index) => firstPhoto(index).width++],
    [
      /at most 10000 objects/,
      (index) => (index.objects = Array(10_001).fill({ ...index.objects[0], photos: [] }) as Index["objects"]),
    ],
  ])("%s", async (message, change) => {
    expect(counts(await Profile.read(await spoiled(() => undefined)))).toEqual(counts(fixture));
    await expect(Profile.read(await spoiled(change))).rejects.toThrow(message);
  });

  test("when an entry unpacks to more than its limit, whether or not it says so", async () => {
    async function deflatedWith(size: number) {
      const writer = new ZipWriter(new BlobWriter(), { useWebWorkers: false, dataDescriptor: false });
      await writer.add("index.json", new BlobReader(Profile.empty().entries().get("index.json")!));
      await writer.add("photos/bomb.png", new BlobReader(new Blob([new Uint8Array(size)])));
      return Buffer.from(await (await writer.close()).arrayBuffer());
    }
    expect(counts(await Profile.read(new Blob([await deflatedWith(16 * 2 ** 20)])))).toEqual([]);
    const bomb = await deflatedWith(17 * 2 ** 20);
    await expect(Profile.read(new Blob([bomb]))).rejects.toThrow(/larger than the limit of 16 MiB/);
    for (const at of [bomb.lastIndexOf("PK\x03\x04") + 22, bomb.lastIndexOf("PK\x01\x02") + 24])
      bomb.writeUInt32LE(100, at);
    await expect(Profile.read(new Blob([bomb]))).rejects.toThrow(/cannot be unpacked/);
  });
});

test("an entry that inflates a thousandfold is stored packed, and written again as it came", async () => {
  const file = readFileSync(join(CONFORMANCE, "profiles", "entry-that-inflates.fsm"));
  const stored = await Profile.fromEntries((await Profile.read(new Blob([file]))).entries());
  const written = await stored.merge(fixture).write();
  const entries = await new ZipReader(new BlobReader(written), { useWebWorkers: false }).getEntries();
  const padding = entries.find((entry) => entry.filename === "later/padding.bin") as FileEntry;
  expect(padding.compressedSize).toBeLessThan(2000);
  const unpacked = await padding.arrayBuffer({ checkSignature: true });
  expect(Buffer.from(unpacked).equals(Buffer.alloc(2 ** 20))).toBe(true);
});

test("a mutated file opens as it was, or gives a clear error", async () => {
  let refused = 0;
  for (let turn = 1; turn <= 60; turn++) {
    const at = (turn * 7919) % bytes.length;
    const mutated = turn % 10 ? bytes.map((byte, place) => (place === at ? byte ^ 0x55 : byte)) : bytes.slice(0, at);
    const outcome = await Profile.read(new Blob([mutated])).catch((error: unknown) => error);
    if (outcome instanceof FsmError) refused++;
    else expect(counts(outcome as Profile)).toEqual(counts(fixture));
  }
  expect(refused).toBeGreaterThan(40);
});
