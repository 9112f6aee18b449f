/** Names a photo by a glance at all of it and a closer look at the likeliest places. docs/specifications/naming.md has the rules. */
import { type Manifest, shapesOf } from "../bundle/manifest.js";
import { type Block, blocksOf } from "../finding/blocks.js";
import { area, boxAt, type Corners, inPhoto, placed } from "../finding/boxes.js";
import { heatAt, type HeatMap } from "../finding/candidates.js";
import { crop, fourTurns, squareRound } from "../finding/cutting.js";
import { blend, locate } from "../finding/finder.js";
import { CELLS, cellsOf, LOCATE, QUARTERS, type Run, VERIFY } from "../finding/graphs.js";
import { rowsIn } from "../finding/taught.js";
import { MARGIN } from "../finding/views.js";
import type { Shapes } from "../heads/protocol.js";
import { matrix } from "../heads/shared.js";
import type { Adaptation } from "../learning/state.js";
import { levelled } from "../photos/levelling.js";
import type { Pixels } from "../photos/pixels.js";
import { resize } from "../photos/resize.js";
import { sum } from "../support/algebra.js";
import { notFinite } from "../support/errors.js";
import { inRisingOrder } from "../support/ranking.js";
import type { Tensor, Tensors } from "../support/safetensors.js";
import { distancesToMeans, distanceToNearest } from "./gallery.js";
import { EVIDENCE, type Evidence, JUDGE } from "./graphs.js";
import { type CompareByHead, comparerOf, type HeadEvidence } from "./head-evidence.js";
import { hottestCell, placesIn } from "./places.js";
import { answerFrom, type JudgedAnswer, keptOf, type PlaceLook, type Verdict, verdictOn } from "./verdicts.js";

/** Under a bundle that has a judge, an adaptation has all of its parts. */
type Taught = Required<Adaptation>;

/** What one pass over the whole photo says. Boxes are shares of the photo, here and below. */
interface Glance {
  head: HeadEvidence[];
  balance: number;
  heatMap: HeatMap;
}

/** All that is done before the judge is asked. */
export interface Examined {
  glance: Glance;
  looks: PlaceLook[];
}

function checkFinite(...lists: (Float32Array | readonly number[])[]): void {
  if (!lists.every((values) => values.every(Number.isFinite))) throw notFinite();
}

/** It keeps nothing of a photo or of a task. */
export class Namer {
  private readonly side: number;
  private readonly veto: number;
  /** Of a block. */
  private readonly shapes: Shapes;
  private readonly judgeRows: number;
  private readonly compare: CompareByHead;

  constructor(
    manifest: Manifest,
    private readonly run: Run,
  ) {
    this.side = manifest.photo.size;
    this.veto = manifest.head.settings.veto;
    this.shapes = shapesOf(manifest.graphs[LOCATE].inputs);
    this.judgeRows = this.shapes.shares[0];
    this.compare = comparerOf(manifest, run);
  }

  async name(adaptation: Adaptation, photo: Pixels): Promise<JudgedAnswer> {
    return this.decide(await this.examine(adaptation, photo));
  }

  async examine({ film, head, finder, gallery }: Adaptation, photo: Pixels): Promise<Examined> {
    if (!film || !finder || !gallery) throw new Error("the state was not learned for a judge");
    const taught = { film, head, finder, gallery };
    const seen = levelled(photo);
    const glance = await this.glance(taught, seen);
    const local = glance.head.map((row) => row.local);
    const looks: PlaceLook[] = [];
    for (const place of placesIn(glance.heatMap, local)) looks.push(await this.look(taught, seen, glance, place));
    return { glance, looks };
  }

  async decide({ glance, looks }: Examined): Promise<JudgedAnswer> {
    const verdicts: Verdict[] = [];
    for (const look of looks) {
      const outputs = await this.run(JUDGE, { evidence: look.evidence });
      const logits = outputs.logits.data.subarray(0, look.shortlist.length);
      const certainty = outputs.certainty.data.subarray(0, look.shortlist.length);
      // The evidence too, since the judge's clamps may hide an overflow.
      checkFinite(look.evidence.data, look.kept, ...look.boxes, logits, certainty);
      verdicts.push(verdictOn(look, logits, certainty));
    }
    return answerFrom(verdicts, glance.heatMap);
  }

  private async glance({ film, head, finder }: Taught, photo: Pixels): Promise<Glance> {
    const { run, side } = this;
    const maps = await run("trunk", { photo: { shape: [1, side, side, 3], data: resize(photo, side, side) } });
    const features = await run("classifier", { ...maps, film });
    const objects = rowsIn(finder).slice(0, head.counts.data.length);
    const found = await locate(run, await run(CELLS, maps), this.blocksFor(objects));
    return {
      head: await this.compare(head, features),
      balance: features.balance.data[0],
      heatMap: found.map((cells) => cells.map(({ heat, box }) => ({ heat, box: inPhoto(box) }))),
    };
  }

  private async look(taught: Taught, photo: Pixels, glance: Glance, place: Corners): Promise<PlaceLook> {
    const { head, finder, gallery } = taught;
    const square = squareRound(placed(place, [0, 0, ...photo.size]), MARGIN);
    const cells = await cellsOf(this.run, fourTurns(crop(photo, square, this.side / 2)), this.side);

    const objects = glance.heatMap.length;
    const local = glance.head.map((row) => row.local);
    const portrait = distancesToMeans(gallery, cells.portrait.data);
    const distances = local.slice(0, objects).map((distance, object) => distance + portrait[object]);
    const shortlist = inRisingOrder(distances).slice(0, this.judgeRows);

    const rows = rowsIn(finder);
    const verified = await this.verify(cells, this.blocksFor(shortlist.map((object) => rows[object])));
    const heat = heatAt(glance.heatMap, place);
    const evidence = shortlist.map((object, at): Evidence => ({
      present: 1,
      whole: glance.head[object].whole,
      local: local[object],
      peak: glance.head[object].peak,
      portrait: portrait[object],
      nearest: distanceToNearest(rows[object].portraits, cells.portrait.data),
      odds: verified[at].odds,
      heat: heat[object],
      best_heat: hottestCell(glance.heatMap[object]).heat,
      photos: head.counts.data[object],
      spread: head.spread.data[object],
      portrait_spread: gallery.spread.data[object],
      neighbour: gallery.neighbour.data[object],
      objects,
      balance: glance.balance,
      area: area(place),
    }));
    const region = square.map((edge, at) => edge / photo.size[at % 2]);
    return {
      place,
      shortlist,
      evidence: this.padded(evidence),
      boxes: verified.map(({ box }) => inPhoto(blend(placed(box, region), place))),
      kept: keptOf(local, portrait, objects, this.veto),
    };
  }

  /** For each object of the blocks: its mean odds over the four turns, and its box as shares of the upright crop. */
  private async verify(cells: Tensors, blocks: readonly Block[]): Promise<{ odds: number; box: Corners }[]> {
    const verified = [];
    for (const { objects, tensors } of blocks) {
      const outputs = await this.run(VERIFY, { ...cells, ...tensors });
      const turns = matrix(outputs.odds);
      for (let row = 0; row < objects; row++) {
        verified.push({ odds: sum(turns.map((odds) => odds[row])) / QUARTERS, box: boxAt(outputs.boxes.data, row) });
      }
    }
    return verified;
  }

  private blocksFor(rows: readonly { views: Float32Array }[]): Block[] {
    const views = rows.map((row) => row.views);
    return blocksOf(views, this.shapes);
  }

  private padded(evidence: readonly Evidence[]): Tensor {
    const data = new Float32Array(this.judgeRows * EVIDENCE.length);
    data.set(evidence.flatMap((row) => EVIDENCE.map((column) => row[column])));
    return { shape: [this.judgeRows, EVIDENCE.length], data };
  }
}
