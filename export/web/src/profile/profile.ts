import type { PhotoCopy } from "../photos/copy.js";
import { statedSize } from "../photos/decode.js";
import { DEFAULT_STRICTNESS } from "../prediction.js";
import { type Bytes, bytesOf, compareUtf8, newId, sha256, utf8 } from "../support/bytes.js";
import { FsmError } from "../support/errors.js";
import { unzip, zip } from "./archive.js";
import {
  calibrationOf,
  checkCounts,
  damaged,
  emptyIndex,
  type Index,
  INDEX_FILE,
  notAProfile,
  type ObjectEntry,
  parseIndex,
  type PhotoEntry,
  photosOf,
  STATE_FILE,
} from "./index-file.js";
import { homesOf } from "./merging.js";
import { objectName, tidied } from "./names.js";

export interface TaughtPhoto extends PhotoCopy {
  readonly id: string;
  /** Shared by the frames of one video. */
  readonly recording: string | null;
}

export interface TaughtObject {
  readonly id: string;
  readonly name: string;
  readonly photos: readonly TaughtPhoto[];
}

export interface AddOptions {
  /** The photos are frames of one video. */
  recording?: boolean;
}

const byName = (a: { name: string }, b: { name: string }) => compareUtf8(a.name, b.name);
const extensionOf = (blob: Blob) => (blob.type === "image/png" ? "png" : "jpg");

/** What a person has taught: the `.fsm` file of docs/specifications/formats.md. It never changes; an edit returns a new profile. */
export class Profile {
  /** In the order of their names' UTF-8 bytes. */
  readonly objects: readonly TaughtObject[];
  /** Photos of "none of these". */
  readonly none: readonly TaughtPhoto[];
  readonly #index: Index;
  /** Every entry but the index. */
  readonly #files: ReadonlyMap<string, Blob>;

  private constructor(index: Index, files: ReadonlyMap<string, Blob>) {
    const photo = ({ id, file, sha256, width, height, recording }: PhotoEntry): TaughtPhoto => {
      const blob = files.get(file);
      if (!blob) throw damaged(`${file} is missing`);
      return { id, blob, sha256, width, height, recording: recording ?? null };
    };
    this.objects = index.objects.map(({ id, name, photos }) => ({ id, name, photos: photos.map(photo) })).sort(byName);
    this.none = index.none.map(photo);
    this.#index = index;
    this.#files = files;
  }

  static empty(): Profile {
    return new Profile(emptyIndex(), new Map());
  }

  /** Opens a `.fsm` file, and checks every photo in it. */
  static async read(file: Blob): Promise<Profile> {
    const profile = await Profile.fromEntries(await unzip(file));
    const owners = [...profile.objects, { name: "none of these", photos: profile.none }];
    for (const { name, photos } of owners) {
      for (const photo of photos) {
        const bytes = await bytesOf(photo.blob);
        if ((await sha256(bytes)) !== photo.sha256) throw damaged(`a photo of "${name}" does not match its hash`);
        const size = statedSize(bytes);
        if (
          !size ||
          !["jpeg", "png"].includes(size.type) ||
          size.width !== photo.width ||
          size.height !== photo.height
        ) {
          throw damaged(`a photo of "${name}" is not a JPEG or PNG of the size that the index states`);
        }
      }
    }
    return profile;
  }

  /** Opens what `entries` gave. */
  static async fromEntries(entries: ReadonlyMap<string, Blob>): Promise<Profile> {
    const index = entries.get(INDEX_FILE);
    if (!index) throw notAProfile();
    const files = new Map(entries);
    files.delete(INDEX_FILE);
    return new Profile(parseIndex(await bytesOf(index)), files);
  }

  /** The `.fsm` file. */
  write(): Promise<Blob> {
    return zip(this.entries());
  }

  /** The entries of the `.fsm` file, by name. An edit leaves the others' blobs the same, so a store can write just what changed. */
  entries(): Map<string, Blob> {
    return new Map([[INDEX_FILE, new Blob([JSON.stringify(this.#index)])], ...this.#files]);
  }

  /** The object of that name, however its accents were typed. */
  find(name: string): TaughtObject | undefined {
    const stored = tidied(name);
    return this.objects.find((object) => object.name === stored);
  }

  /** Adds photos to an object, new or known, or with `null` to "none of these". A photo that it has already is passed over. */
  add(name: string | null, copies: readonly PhotoCopy[], options: AddOptions = {}): Profile {
    if (!copies.length) throw new FsmError("Teaching needs at least one photo.");
    const recording = options.recording ? newId() : null;
    const arrivals = copies.map(({ blob, sha256, width, height }): [PhotoEntry, Blob] => {
      const id = newId();
      return [{ id, file: `photos/${id}.${extensionOf(blob)}`, sha256, width, height, recording }, blob];
    });
    return this.#joined([
      { owner: name === null ? null : { id: newId(), name: objectName(name), photos: [] }, arrivals },
    ]);
  }

  /** Adds everything that another profile holds. Objects become one by their id, or else by their name. */
  merge(other: Profile): Profile {
    const homes = homesOf(this.#index.objects, other.#index.objects);
    const arrivals = (photos: PhotoEntry[]) =>
      photos.map((photo): [PhotoEntry, Blob] => [photo, other.#files.get(photo.file) as Blob]);
    const named = new Set([STATE_FILE, other.#index.state?.file, ...photosOf(other.#index).map((photo) => photo.file)]);
    const unknown = [...other.#files].filter(([file]) => !named.has(file));
    return new Profile({ ...other.#index, ...this.#index }, new Map([...unknown, ...this.#files])).#joined([
      ...other.#index.objects.map(({ photos }, row) => ({ owner: homes[row], arrivals: arrivals(photos) })),
      { owner: null, arrivals: arrivals(other.#index.none) },
    ]);
  }

  /** Only the photos with these ids, under their objects. Merged back, they return to where they were. */
  only(photoIds: Iterable<string>): Profile {
    const wanted = new Set(photoIds);
    const chosen = (photos: PhotoEntry[]) => photos.filter((photo) => wanted.has(photo.id));
    const objects = this.#index.objects
      .map((object) => ({ ...object, photos: chosen(object.photos) }))
      .filter((object) => object.photos.length);
    const index = { ...emptyIndex(), objects, none: chosen(this.#index.none) };
    return new Profile(index, new Map(photosOf(index).map(({ file }) => [file, this.#files.get(file) as Blob])));
  }

  rename(name: string, newName: string): Profile {
    const [{ id }, stored] = [this.#get(name), objectName(newName)];
    if (this.objects.some((object) => object.name === stored && object.id !== id)) {
      throw new FsmError(`There is an object called "${stored}" already.`);
    }
    const objects = this.#index.objects.map((object) => (object.id === id ? { ...object, name: stored } : object));
    return new Profile({ ...this.#index, objects }, this.#files);
  }

  forget(name: string): Profile {
    const { id } = this.#get(name);
    return this.#edited(
      this.#index.objects.filter((object) => object.id !== id),
      this.#index.none,
      this.#files,
    );
  }

  /** An object goes with its last photo. */
  forgetPhoto(id: string): Profile {
    if (!photosOf(this.#index).some((photo) => photo.id === id))
      throw new FsmError("That photo is not in the profile.");
    const others = (photos: PhotoEntry[]) => photos.filter((photo) => photo.id !== id);
    const objects = this.#index.objects.map((object) => ({ ...object, photos: others(object.photos) }));
    return this.#edited(
      objects.filter((object) => object.photos.length),
      others(this.#index.none),
      this.#files,
    );
  }

  /** @internal The strictness that `fsm calibrate` stored for the model of this name, or else the default. */
  strictnessFor(model: string): number {
    const calibration = calibrationOf(this.#index);
    return calibration?.model === model ? calibration.strictness : DEFAULT_STRICTNESS;
  }

  /** @internal The stored state and the object of each of its rows, if it is what that bundle learns from these photos. */
  async stateFor(bundle: string): Promise<{ bytes: Bytes; ids: string[] } | undefined> {
    const { state } = this.#index;
    const file = state && this.#files.get(state.file);
    if (!file || state.bundle !== bundle || state.photos !== (await this.#photosHash())) return undefined;
    const ids = this.objects.filter((object) => object.photos.length).map((object) => object.id);
    if ([...state.objects].sort().join() !== ids.sort().join()) return undefined;
    const bytes = await bytesOf(file);
    return (await sha256(bytes)) === state.sha256 ? { bytes, ids: state.objects } : undefined;
  }

  /** @internal */
  async withState(bytes: Bytes, ids: string[], bundle: string, model: string): Promise<Profile> {
    const state = {
      file: STATE_FILE,
      ...this.#index.state,
      sha256: await sha256(bytes),
      bundle,
      photos: await this.#photosHash(),
      objects: ids,
    };
    const index = { ...this.#index, model: { ...this.#index.model, name: model, path: null }, refined: false, state };
    return new Profile(index, new Map(this.#files).set(state.file, new Blob([bytes])));
  }

  #get(name: string): TaughtObject {
    const object = this.find(name);
    if (!object) throw new FsmError(`There is no object called "${name}".`);
    return object;
  }

  #photosHash(): Promise<string> {
    const owners = [...this.objects, { id: "none", photos: this.none }];
    return sha256(
      utf8(
        owners
          .flatMap(({ id, photos }) => photos.map((photo) => `${id} ${photo.sha256}\n`))
          .sort()
          .join(""),
      ),
    );
  }

  /** Takes in photos under their owners' names. A photo's id or file name that is in use here is replaced. */
  #joined(groups: { owner: ObjectEntry | null; arrivals: [PhotoEntry, Blob][] }[]): Profile {
    const objects = new Map(
      this.#index.objects.map((object) => [object.name, { ...object, photos: [...object.photos] }]),
    );
    const none = [...this.#index.none];
    const files = new Map(this.#files);
    const ids = new Set(photosOf(this.#index).map((photo) => photo.id));
    for (const { owner, arrivals } of groups) {
      let photos = none;
      if (owner) {
        const object = objects.get(owner.name) ?? { ...owner, photos: [] };
        objects.set(object.name, object);
        photos = object.photos;
      }
      const known = new Set(photos.map((photo) => photo.sha256));
      for (const [photo, blob] of arrivals) {
        if (known.has(photo.sha256)) continue;
        known.add(photo.sha256);
        const id = newId();
        const file = `photos/${id}.${photo.file.endsWith(".png") ? "png" : "jpg"}`;
        const entry = ids.has(photo.id) || files.has(photo.file) ? { ...photo, id, file } : photo;
        photos.push(entry);
        files.set(entry.file, blob);
      }
    }
    return files.size === this.#files.size ? this : this.#edited([...objects.values()], none, files);
  }

  /** With other photos. The state goes, since it holds traces of photos that may now be forgotten. */
  #edited(objects: ObjectEntry[], none: PhotoEntry[], files: ReadonlyMap<string, Blob>): Profile {
    const index = { ...this.#index, objects, none, refined: false, state: null };
    checkCounts(index);
    const gone = new Set([STATE_FILE, this.#index.state?.file, ...photosOf(this.#index).map((photo) => photo.file)]);
    for (const photo of photosOf(index)) gone.delete(photo.file);
    return new Profile(index, new Map([...files].filter(([file]) => !gone.has(file))));
  }
}
