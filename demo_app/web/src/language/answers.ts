/** The guide's cues and the commentary's summaries, in words. */
import type { Mention, Summary } from "../coach/commentary.js";
import { type Cue, isHere } from "../coach/guide.js";
import { middleOf, type Sight } from "../coach/sight.js";
import { t } from "./catalogue.js";
import { sentences, shortList } from "./phrases.js";

export function cueInWords({ state, bearing }: Cue): string {
  if (state === "looking") return t("find.looking");
  if (state === "dark") return t("hint.dark");
  if (state === "absent") return t("find.notInView");
  if (!bearing) return t("find.inView");
  const way = isHere(bearing) ? "here" : bearing.direction;
  if (state === "sure") return t(`find.${way}`, { distance: bearing.distance });
  return t(`find.${state}.${way}`);
}

const thirdOf = (share: number) => Math.min(Math.floor(3 * share), 2);
const NINTHS = [
  ["topLeft", "top", "topRight"],
  ["left", "middle", "right"],
  ["bottomLeft", "bottom", "bottomRight"],
] as const;

/** Where the one sought thing is in a picked photo. */
export function photoInWords({ seen: [best], reason }: Pick<Sight, "seen" | "reason">): string {
  if (!best) return t(reason === "dark" ? "photo.tooDark" : "find.notInPhoto");
  if (!best.box) return t("find.inView");
  const [column, row] = middleOf(best.box).map(thirdOf);
  return t(best.isSure ? "find.inPhoto" : "find.maybeInPhoto", { place: t(`place.${NINTHS[row][column]}`) });
}

/** A name is never changed, so it gets no article and no capital. */
export const nameInWords = ({ name, isSure }: Pick<Mention, "name" | "isSure">, isFirst = true): string =>
  isSure ? name : t(isFirst ? "recognise.maybeFirst" : "recognise.maybe", { name });

/** "Hold still" is no help with a photo that has been taken. */
export function helpInWords({ help }: Summary, isPicked = false): string | null {
  if (!help || !isPicked) return help && t(`hint.${help}`);
  if (help === "dark") return t("photo.tooDark");
  return help === "blurred" ? t("photo.tooBlurred") : null;
}

export function summaryInWords(summary: Summary, isPicked = false): string {
  const { things } = summary;
  const help = helpInWords(summary, isPicked);
  if (!things.length) return help ?? t("app.none");
  const groups = [...new Set(things.map(({ place }) => place))].map((place) => {
    const here = things.filter((thing) => thing.place === place);
    const names = shortList(here.map((thing) => nameInWords(thing, thing === things[0])));
    return place ? t("recognise.placed", { names, place: t(`place.${place}`) }) : names;
  });
  return sentences(`${groups.join(", ")}.`, help);
}
