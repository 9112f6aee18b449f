/** A bundle's best answer for one photo: by a closer look if it has a judge, and otherwise by its head alone. */
import { type Look, measure, measurePrepared } from "../coaching/quality.js";
import type { Answer } from "../heads/protocol.js";
import { COPIES } from "../photos/copy.js";
import { reduced } from "../photos/reducing.js";
import { type Picture, resize } from "../photos/resize.js";
import { reasonFor } from "../reasons.js";
import type { Engine } from "./engine.js";
import type { Adaptation } from "./state.js";

/** With the answer comes a way to measure the photo, which reuses what was made of it. */
async function named(engine: Engine, adaptation: Adaptation, picture: Picture): Promise<[Answer, () => Look]> {
  if (engine.namer) {
    // The closer look's crops are compared with those of the stored copies, so they need no more detail.
    const photo = reduced(picture, COPIES.shortSide);
    return [await engine.namer.name(adaptation, photo), () => measure(photo)];
  }
  const { size } = engine.manifest.photo;
  const pixels = resize(picture, size, size);
  return [await engine.answer(adaptation, pixels), () => measurePrepared(picture, pixels, size)];
}

export async function predict(engine: Engine, adaptation: Adaptation, picture: Picture, strictness: number) {
  const [answer, measured] = await named(engine, adaptation, picture);
  return { ...answer, reason: reasonFor(answer, strictness, measured), width: picture.width, height: picture.height };
}
