/** Scans a frame for every sought object, and then looks closely at the best places. docs/specifications/finder.md has the rules. */
import { type FinderSettings, type Manifest, shapesOf } from "../bundle/manifest.js";
import type { Pixels, Size } from "../photos/pixels.js";
import { largest, sum } from "../support/algebra.js";
import type { Tensors } from "../support/safetensors.js";
import { type Block, blocksOf } from "./blocks.js";
import { boxAt, clipped, type Corners, placed } from "./boxes.js";
import {
  type Candidate,
  candidatesIn,
  type Cell,
  coldestThatCounts,
  heatAt,
  type HeatMap,
  LEAST_HEAT,
  placesToLook,
} from "./candidates.js";
import { crop, fourTurns, mosaic, squareRound, type Tile, tilesOf } from "./cutting.js";
import { cellsOf, finite, LOCATE, QUARTERS, type Run, VERIFY } from "./graphs.js";
import { distinct, type Hit, UNSEEN_ODDS } from "./hits.js";
import { type ClaimedLook, type CloserLook, withClaims } from "./looks.js";

const MARGIN = 1.2;
/** The rest of a box is the scan's. */
const CLOSER_BOX_SHARE = 0.6;

/** Of one picture. Its boxes are shares of that picture, and may pass its edges. */
export async function locate(run: Run, cells: Tensors, blocks: readonly Block[]): Promise<HeatMap> {
  const heatMap: Cell[][] = [];
  for (const { objects, tensors } of blocks) {
    const outputs = await run(LOCATE, { ...cells, ...tensors });
    const count = outputs.heat.shape[1];
    for (let row = 0; row < objects; row++) {
      const heats = finite(outputs.heat.data.subarray(row * count, (row + 1) * count));
      const boxes = finite(outputs.boxes.data.subarray(4 * row * count, 4 * (row + 1) * count));
      const least = coldestThatCounts(largest(heats));
      const kept: Cell[] = [];
      heats.forEach((heat, cell) => heat >= least && kept.push({ heat, box: boxAt(boxes, cell) }));
      heatMap.push(kept);
    }
  }
  return heatMap;
}

export class Finder {
  readonly side: number;
  readonly looksACall: number;
  private readonly settings: FinderSettings;
  private readonly taught: Block[];
  private readonly sought: Block[];

  /** `views` holds those of each taught row. The objects with these `labels` are sought, and the others only compete. */
  constructor(
    { photo, finder, graphs }: Pick<Manifest, "photo" | "finder" | "graphs">,
    private readonly run: Run,
    views: readonly Float32Array[],
    readonly labels: readonly number[],
  ) {
    if (!finder) throw new Error("the bundle has no finder");
    this.side = photo.size;
    this.settings = finder.settings;
    this.looksACall = QUARTERS / (finder.settings.turns ?? 1);
    const shapes = shapesOf(graphs[LOCATE].inputs);
    const viewsOfSought = labels.map((label) => views[label]);
    this.taught = blocksOf(views, shapes);
    this.sought = blocksOf(viewsOfSought, shapes);
  }

  /** Best first, with at least one for each sought object. */
  async find(photo: Pixels): Promise<Hit[]> {
    return this.verify(photo, await this.scan(tilesOf(photo, this.side), photo.size));
  }

  /** As `find`, once the photo has been scanned. */
  async verify(photo: Pixels, heatMap: HeatMap): Promise<Hit[]> {
    const candidates = candidatesIn(heatMap);
    const places = placesToLook(candidates, this.looksACall);
    const looks = await this.look(photo, places);
    const seen = looks.flatMap((look, at) => this.hitsOf(look, heatAt(heatMap, places[at])));
    return distinct([...this.guesses(candidates), ...seen]);
  }

  async scan(tiles: readonly Tile[], size: Size): Promise<HeatMap> {
    const heatMap: Cell[][] = this.labels.map(() => []);
    for (const tile of tiles) {
      const found = await locate(this.run, await cellsOf(this.run, tile.pixels(), this.side), this.sought);
      for (const [row, cells] of found.entries()) {
        for (const { heat, box } of cells) heatMap[row].push({ heat, box: clipped(placed(box, tile.region), size) });
      }
    }
    return heatMap;
  }

  async look(photo: Pixels, places: readonly Corners[]): Promise<ClaimedLook[]> {
    const isTurned = this.looksACall === 1;
    const looks: CloserLook[] = [];
    for (let start = 0; start < places.length; start += this.looksACall) {
      const batch = places.slice(start, start + this.looksACall);
      const squares = batch.map((place) => squareRound(place, MARGIN));
      const crops = squares.map((square) => crop(photo, square, this.side / 2));
      const judged = isTurned ? [overTurns(await this.judge(fourTurns(crops[0])))] : await this.judge(mosaic(crops));
      for (const [at, place] of batch.entries()) {
        const boxes = judged[at].boxes.map((shares) => clipped(blend(placed(shares, squares[at]), place), photo.size));
        looks.push({ odds: judged[at].odds, boxes });
      }
    }
    return withClaims(looks);
  }

  /** `heats` are the scan's at that place, for each sought object. Those that it did not put there are left out. */
  hitsOf(look: ClaimedLook, heats: readonly number[]): Hit[] {
    const { bias, closer_look, scan, rivalry } = this.settings;
    const leading = look.odds.reduce((most, odds) => Math.max(most, odds), look.claim);
    return this.labels.flatMap((label, row) => {
      const behind = leading - look.odds[label];
      if (heats[row] < LEAST_HEAT && behind > 0) return [];
      const alone = bias + closer_look * look.odds[label] + scan * heats[row];
      // One place shows one thing: an object that is beaten there has less than even odds.
      const odds = behind > 0 ? Math.min(alone - rivalry * behind, -behind) : alone;
      return [{ label, odds, box: look.boxes[label] }];
    });
  }

  unseen({ row, heat, box }: Candidate): Hit {
    return { label: this.labels[row], odds: Math.min(heat, 0) + UNSEEN_ODDS, box };
  }

  /** Each object's best candidate. */
  guesses(candidates: readonly Candidate[]): Hit[] {
    return candidates.filter(({ isBest }) => isBest).map((candidate) => this.unseen(candidate));
  }

  /** For each quarter of the picture. Boxes are shares of that quarter. */
  private async judge(picture: Uint8Array): Promise<CloserLook[]> {
    const cells = await cellsOf(this.run, picture, this.side);
    const quarters = Array.from({ length: QUARTERS }, () => ({ odds: [] as number[], boxes: [] as Corners[] }));
    for (const { objects, tensors } of this.taught) {
      const outputs = await this.run(VERIFY, { ...cells, ...tensors });
      for (const [quarter, { odds, boxes }] of quarters.entries()) {
        const start = quarter * outputs.odds.shape[1];
        const shares = finite(outputs.boxes.data.subarray(4 * start, 4 * (start + objects)));
        odds.push(...finite(outputs.odds.data.subarray(start, start + objects)));
        for (let row = 0; row < objects; row++) boxes.push(boxAt(shares, row));
      }
    }
    return quarters;
  }
}

/** One look from those at a crop's four turns: their mean odds, and the upright one's boxes. */
const overTurns = (turns: readonly CloserLook[]): CloserLook => ({
  odds: turns[0].odds.map((_, row) => sum(turns.map(({ odds }) => odds[row])) / turns.length),
  boxes: turns[0].boxes,
});

export const blend = (closer: Corners, scanned: Corners): Corners =>
  closer.map((value, edge) => CLOSER_BOX_SHARE * value + (1 - CLOSER_BOX_SHARE) * scanned[edge]);
