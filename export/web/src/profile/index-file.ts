/** A profile's `index.json`. */
import * as v from "valibot";

import { Count, FORMAT, parseDocument, Path, Sha256 } from "../support/document.js";
import { FsmError, messageOf, tooLarge } from "../support/errors.js";
import { LIMITS } from "../support/limits.js";
import { storedName } from "./names.js";

export const INDEX_FILE = "index.json";
export const STATE_FILE = "state.safetensors";

const Id = v.pipe(v.string(), v.regex(/^[0-9a-f]{32}$/));
const Side = v.pipe(Count, v.minValue(1));

const PhotoEntry = v.object({
  id: Id,
  file: Path,
  sha256: Sha256,
  width: Side,
  height: Side,
  recording: v.nullish(Id),
});
const ObjectEntry = v.object({ id: Id, name: v.string(), photos: v.array(PhotoEntry) });
const StateEntry = v.object({
  file: Path,
  sha256: v.string(),
  bundle: v.string(),
  photos: v.string(),
  objects: v.array(v.string()),
});
const Calibration = v.object({ strictness: v.pipe(v.number(), v.minValue(0), v.maxValue(1)), model: v.string() });

const Index = v.object({
  kind: v.literal("fsm-profile"),
  format: v.literal(FORMAT),
  model: v.nullish(v.object({ name: v.string(), path: v.nullish(v.string()) })),
  refined: v.optional(v.boolean()),
  objects: v.array(ObjectEntry),
  none: v.optional(v.array(PhotoEntry)),
  // Only a cache: one that does not fit is relearned, not refused.
  state: v.optional(v.unknown()),
  // One that does not fit is passed over, and kept.
  calibration: v.optional(v.unknown()),
});

export type PhotoEntry = v.InferInput<typeof PhotoEntry>;
export type ObjectEntry = v.InferInput<typeof ObjectEntry>;
export type StateEntry = v.InferInput<typeof StateEntry>;
export type Index = v.InferInput<typeof Index> & { none: PhotoEntry[]; state: StateEntry | null };

export const emptyIndex = (): Index => ({
  kind: "fsm-profile",
  format: FORMAT,
  model: null,
  refined: false,
  objects: [],
  none: [],
  state: null,
});

export const photosOf = (index: Index): PhotoEntry[] => [
  ...index.objects.flatMap((object) => object.photos),
  ...index.none,
];

export const calibrationOf = ({ calibration }: Index) => (v.is(Calibration, calibration) ? calibration : undefined);

export const damaged = (fault: string): FsmError => new FsmError(`The profile is damaged: ${fault}.`);

export const notAProfile = (): FsmError => new FsmError(`This file is not a profile: it has no ${INDEX_FILE}.`);

export function checkCounts(index: Index): void {
  if (index.objects.length > LIMITS.objects) throw tooLarge(`A profile holds at most ${LIMITS.objects} objects.`);
  if (photosOf(index).length > LIMITS.photos) throw tooLarge(`A profile holds at most ${LIMITS.photos} photos.`);
}

function checkUnique(what: string, values: string[]): void {
  const seen = new Set<string>();
  for (const value of values) {
    if (seen.has(value)) throw damaged(`the ${what} "${value}" is used twice`);
    seen.add(value);
  }
}

export function parseIndex(bytes: Uint8Array): Index {
  const parsed = parseDocument(bytes, "profile", Index, "The profile's index");
  const objects = parsed.objects.map((object) => {
    try {
      return { ...object, name: storedName(object.name) };
    } catch (error) {
      if (error instanceof FsmError && error.kind === "tooLarge") throw error;
      throw new FsmError(`The profile is damaged. ${messageOf(error)}`);
    }
  });
  const index = {
    ...parsed,
    objects,
    none: parsed.none ?? [],
    state: v.is(StateEntry, parsed.state) ? parsed.state : null,
  };
  checkCounts(index);
  const photos = photosOf(index);
  const large = photos.find(({ width, height }) => Math.max(width, height) > LIMITS.copySide);
  if (large) throw tooLarge(`The profile's ${large.file} is past the limit of ${LIMITS.copySide} pixels a side.`);
  const names = objects.map((object) => object.name);
  checkUnique("name", names);
  for (const entries of [objects, photos]) {
    const ids = entries.map((entry) => entry.id);
    checkUnique("id", ids);
  }
  checkUnique("file", [INDEX_FILE, STATE_FILE, ...photos.map((photo) => photo.file)]);
  if (index.state && index.state.file !== STATE_FILE)
    checkUnique("file", [INDEX_FILE, index.state.file, ...photos.map((photo) => photo.file)]);
  return index;
}
