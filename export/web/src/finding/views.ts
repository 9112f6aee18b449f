/** Teaching, for the finder: crop each photo round its subject, and describe that crop at several turns. */
import { type Manifest, shapesOf } from "../bundle/manifest.js";
import { NONE } from "../heads/protocol.js";
import { levelled } from "../photos/levelling.js";
import type { Pixels } from "../photos/pixels.js";
import { inRisingOrder } from "../support/ranking.js";
import type { Tensors } from "../support/safetensors.js";
import { type Corners, placed } from "./boxes.js";
import { fourTurns, squareRound, turnedCrop } from "./cutting.js";
import { CELLS, cellsOf, finite, LOCATE, QUARTERS, type Run } from "./graphs.js";
import { subjectOf } from "./subjects.js";
import { type Described, MOST_PHOTOS, rowsIn, sizesOf, stateOf, together } from "./taught.js";

export const MARGIN = 1.15;
// Each crop is seen at four right angles. These are added to them, in degrees, so that no turn is far from a view.
const ANGLES_OF_ONE_PHOTO = [0, 30, 60];
const ANGLES_OF_TWO_PHOTOS = [0, 45];
const ANGLES_IN_TURN = [0, 45, 0, 22.5, 67.5];

export interface Labelled {
  /** The photo's hash. */
  key: string;
  /** Its object's row, or `NONE`. */
  label: number;
}

export interface FinderPhoto extends Labelled {
  /** Decodes the stored copy. */
  read: () => Promise<Pixels>;
}

/** Awaited after each piece of work. It stops the teaching by throwing. */
type Step = () => Promise<void>;

/** A row depends on nothing but its own photos. */
const keyOf = (row: readonly Labelled[]): string => [row[0].label === NONE, ...row.map(({ key }) => key)].join();

function meanGreen({ data, channels, width, height }: Pixels): number {
  let total = 0;
  for (let at = 1; at < data.length; at += channels) total += data[at];
  return total / (width * height);
}

/** It keeps what the last teaching gave, so the next repeats only the rows that changed, and of those the crops that moved. */
export class ViewMaker<Photo extends FinderPhoto> {
  private readonly mostCrops: number;
  private readonly rows = new Map<string, Described>();
  /** By photo, and then by subject and angle. */
  private readonly crops = new Map<string, Map<string, Described>>();
  private readonly greens = new Map<string, number>();

  /** `trunkOf` gives the trunk's outputs for a whole photo. */
  constructor(
    private readonly manifest: Manifest,
    private readonly run: Run,
    private readonly trunkOf: (photo: Photo) => Promise<Tensors>,
  ) {
    this.mostCrops = Math.min(MOST_PHOTOS, Math.floor(sizesOf(manifest).mostViews / QUARTERS));
  }

  /** The photos that take part, for each row of the state. */
  rowsOf<Each extends Labelled>(photos: readonly Each[]): Each[][] {
    const objects: Each[][] = [];
    for (const photo of photos) if (photo.label !== NONE) (objects[photo.label] ??= []).push(photo);
    const none = photos.filter(({ label }) => label === NONE).slice(0, MOST_PHOTOS);
    return [...objects.map((own) => own.slice(0, this.mostCrops)), ...none.map((photo) => [photo])];
  }

  /** Takes a stored state of these photos as its own work, so that a page that has just opened need not repeat it. */
  recall(photos: readonly Labelled[], state: Tensors): void {
    const rows = this.rowsOf(photos);
    this.keepOnly(rows);
    rowsIn(state).forEach((described, at) => this.rows.set(keyOf(rows[at]), described));
  }

  /** How often `state` will call its `step`. */
  stepsFor(photos: readonly Labelled[]): number {
    const rows = new Map(this.rowsOf(photos).map((row) => [keyOf(row), row]));
    const unseen = [...rows].filter(([key]) => !this.rows.has(key));
    return unseen.reduce((steps, [, row]) => steps + row.length + this.anglesOf(row).flat().length, 0);
  }

  async state(photos: readonly Photo[], step: Step): Promise<Tensors> {
    const rows = this.rowsOf(photos);
    this.keepOnly(rows);
    const described: Described[] = [];
    for (const row of rows) {
      const own = this.rows.get(keyOf(row)) ?? (await this.describe(row, await this.subjectsOf(row, step), step));
      this.rows.set(keyOf(row), own);
      described.push(own);
    }
    return stateOf(this.manifest, described);
  }

  /** The box of each photo of one row, as shares of that photo. */
  async subjectsOf(row: readonly Photo[], step?: Step): Promise<Corners[]> {
    const shapes = shapesOf(this.manifest.graphs[LOCATE].inputs);
    const cells: Tensors[] = [];
    for (const photo of row) cells.push(await this.run(CELLS, await this.trunkOf(photo)));
    const subjects: Corners[] = [];
    for (const own of cells) {
      const others = cells.filter((other) => other !== own);
      subjects.push(await subjectOf(this.run, shapes, own, others));
      await step?.();
    }
    return subjects;
  }

  /** The crops of one row, round those subjects. */
  async describe(row: readonly Photo[], subjects: readonly Corners[], step?: Step): Promise<Described> {
    const { size } = this.manifest.photo;
    const described: Described[] = [];
    for (const [at, angles] of (await this.assignedAngles(row)).entries()) {
      const { key, read } = row[at];
      const kept = this.crops.get(key) ?? new Map<string, Described>();
      this.crops.set(key, kept);
      let copy: Pixels | undefined;
      for (const angle of angles) {
        const cut = [...subjects[at], angle].join();
        let crop = kept.get(cut);
        if (!crop) {
          copy ??= levelled(await read());
          const square = squareRound(placed(subjects[at], [0, 0, ...copy.size]), MARGIN);
          const cells = await cellsOf(this.run, fourTurns(turnedCrop(copy, square, size / 2, angle)), size);
          crop = { views: finite(cells.quarters.data), portraits: finite(cells.portrait.data) };
          kept.set(cut, crop);
        }
        described.push(crop);
        await step?.();
      }
    }
    return together(described);
  }

  /** Angles that are taken in turn go by the photos' mean green. Unlike a hash, that hardly depends on which runtime made the copy. */
  private async assignedAngles(row: readonly Photo[]): Promise<number[][]> {
    const angles = this.anglesOf(row);
    if (row.length <= 2) return angles;
    const greens: number[] = [];
    for (const { key, read } of row) {
      const green = this.greens.get(key) ?? meanGreen(await read());
      this.greens.set(key, green);
      greens.push(green);
    }
    const order = inRisingOrder(greens);
    return row.map((_, at) => angles[order.indexOf(at)]);
  }

  /** For as many photos as one row has. */
  private anglesOf(row: readonly Labelled[]): number[][] {
    if (row[0].label === NONE) return [[0]];
    if (row.length > 2) return row.map((_, at) => [ANGLES_IN_TURN[at % ANGLES_IN_TURN.length]]);
    const angles = row.length === 1 ? ANGLES_OF_ONE_PHOTO : ANGLES_OF_TWO_PHOTOS;
    return row.map((_, at) => angles.slice(0, Math.max(this.mostCrops - at * angles.length, 0)));
  }

  private keepOnly(rows: readonly (readonly Labelled[])[]): void {
    const [rowKeys, photoKeys] = [new Set(rows.map(keyOf)), new Set(rows.flat().map(({ key }) => key))];
    for (const key of this.rows.keys()) if (!rowKeys.has(key)) this.rows.delete(key);
    for (const kept of [this.crops, this.greens]) {
      for (const key of kept.keys()) if (!photoKeys.has(key)) kept.delete(key);
    }
  }
}
