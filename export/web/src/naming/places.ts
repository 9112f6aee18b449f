/** Which places of a photo get a closer look, and which of the things that were seen the photo is of. Boxes are shares of the photo. */
import { area, type Corners, middle, nesting } from "../finding/boxes.js";
import { type Cell, heatAt, type HeatMap, peaksOf } from "../finding/candidates.js";
import { highest, inRisingOrder } from "../support/ranking.js";

const MOST_PLACES = 3;
const LOCAL_WEIGHT = 4;
// These two are heats.
const ANOTHER_THING_FROM = -1;
const STANDS_OUT_BY = 2;
const SAME_PLACE_ABOVE = 0.5;
const EVEN_MATCH = 0.5;

export const hottestCell = (cells: readonly Cell[]): Cell => highest(cells, ({ heat }) => heat);

/** The likeliest object's place, and then those of objects that stand out somewhere else. `local` is the head's distance to each. */
export function placesIn(heatMap: HeatMap, local: readonly number[]): Corners[] {
  const bestHeat = heatMap.map((cells) => hottestCell(cells).heat);
  const places: Corners[] = [];
  let explained = bestHeat.map(() => -Infinity);
  for (const row of inRisingOrder(bestHeat.map((heat, row) => LOCAL_WEIGHT * local[row] - heat))) {
    if (places.length && bestHeat[row] < Math.max(ANOTHER_THING_FROM, explained[row] + STANDS_OUT_BY)) continue;
    const [{ box }] = peaksOf(heatMap[row]);
    if (places.some((place) => nesting(place, box) > SAME_PLACE_ABOVE)) continue;
    places.push(box);
    if (places.length === MOST_PLACES) break;
    explained = heatAt(heatMap, box).map((heat, object) => Math.max(heat, explained[object]));
  }
  return places;
}

function prominence(box: Corners): number {
  const [x, y] = middle(box);
  return Math.sqrt(area(box)) * Math.exp(-Math.hypot(x - 0.5, y - 0.5));
}

/** Of the things with an even match or better, the one that is largest and nearest the middle. Else the surest. */
export const mostProminent = <Thing extends { box: Corners; match: number }>(things: readonly Thing[]): Thing =>
  highest(things, ({ box, match }) => (match >= EVEN_MATCH ? 1 + match * prominence(box) : match));
