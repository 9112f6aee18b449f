/** Asks the model what a frame or a photo shows. One that has no finder can only judge the picture as a whole. */
import type { Look, Photo, Prediction, Reason, Recognizer } from "fewshot-mobile";

import { showsNothing } from "./blank.js";
import { namingOf, SecondOpinion } from "./second-opinion.js";
import { type Bars, barsFor, type Matched, namedIn, seenIn, type Sight, type Size, tintOf } from "./sight.js";

type Model = Pick<Recognizer, "canFind" | "find" | "follow" | "predict">;

export interface View extends Sight {
  seen: readonly Matched[];
}

interface WatchedView extends View {
  prediction?: Prediction;
}

/** How often a view that shows nothing is judged as a whole too. */
const NAMING_SECONDS = 1;

const isAnySure = (seen: readonly Matched[]) => seen.some((each) => each.isSure);

/** A bare wall has no sharp edge either, and holding still would not help. */
function reasonFrom(look: Look, reason: Reason | null): Reason | null {
  if (look.dark) return "dark";
  return reason === "dark" || (reason === "blurred" && showsNothing(look)) ? null : reason;
}

/** Naming tells look-alikes apart better than finding does, so its answer comes first among equals. */
function withNamed(found: readonly Matched[], prediction: Prediction | undefined, bars: Bars): Matched[] {
  const named = prediction ? namedIn(prediction, prediction.best, bars) : [];
  return [...named, ...found].sort((a, b) => Number(b.isSure) - Number(a.isSure));
}

/** For one stream of frames, in which one object is sought. */
export function seeker(model: Pick<Model, "canFind" | "follow" | "predict">, name: string, strictness: number) {
  const bars = barsFor(strictness, model.canFind);
  const follower = model.canFind ? model.follow({ names: name, strictness: bars.maybe }) : undefined;
  return async (frame: Photo & Size, look: Look | Promise<Look>): Promise<View> => {
    const seeing = follower
      ? follower.see(frame).then((found) => seenIn(found, frame, bars))
      : model.predict(frame).then((prediction) => namedIn(prediction, name, bars));
    const [seen, measured] = await Promise.all([seeing, look]);
    return { seen, reason: reasonFrom(measured, null), tint: tintOf(measured) };
  };
}

/**
 * For one stream of frames, in which every object is sought. It names the frame as a whole too, to check a thing that has
 * become sure, and while none is.
 */
export function watcher(model: Model, strictness: number) {
  const bars = barsFor(strictness, model.canFind);
  const follower = model.canFind ? model.follow({ strictness: bars.maybe }) : undefined;
  const opinion = new SecondOpinion();
  let named = { seconds: -Infinity, hadThing: false, reason: null as Reason | null };
  return async (frame: Photo & Size, measuring: Look | Promise<Look>, seconds: number): Promise<WatchedView> => {
    const [followed, look] = await Promise.all([follower?.see(frame), measuring]);
    const unchecked = seenIn(followed ?? [], frame, bars);
    const isNew = opinion.notices(unchecked, seconds);
    const isDue = !follower || named.hadThing || seconds - named.seconds >= NAMING_SECONDS;
    const isInDoubt = !isAnySure(unchecked) || opinion.deniesAny(unchecked);
    const prediction =
      isNew || (isDue && isInDoubt) ? await model.predict(frame, { strictness: bars.sure }) : undefined;
    if (prediction) opinion.hear(namingOf(prediction), unchecked, seconds);
    const found = opinion.appliedTo(unchecked);
    const seen = withNamed(found, isAnySure(found) ? undefined : prediction, bars);
    if (prediction) named = { seconds, hadThing: seen.length > found.length, reason: prediction.reason };
    return { seen, reason: reasonFrom(look, isAnySure(found) ? null : named.reason), tint: tintOf(look), prediction };
  };
}

/** Of a picked photo: every object, or only the one that is named. */
export async function viewOf(model: Model, photo: Photo, look: Look, strictness: number, name?: string): Promise<View> {
  const live = barsFor(strictness, model.canFind);
  const bars = { ...live, sure: live.still };
  const prediction = await model.predict(photo, { strictness: bars.sure });
  const rest = { reason: reasonFrom(look, prediction.reason), tint: tintOf(look) };
  if (!model.canFind) return { seen: namedIn(prediction, name ?? prediction.best, bars), ...rest };
  const found = seenIn(await model.find(photo, { names: name, strictness: bars.maybe }), prediction, bars);
  const opinion = new SecondOpinion();
  opinion.hear(namingOf(prediction), found, 0);
  const seen = withNamed(opinion.appliedTo(found), prediction, bars);
  return { seen: seen.filter((each) => (name ?? each.name) === each.name), ...rest };
}
