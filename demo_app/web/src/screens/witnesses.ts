/** For each name in view, a recent picture that gave it. The camera has often moved on by the time that is disputed. */
import { copyPhoto, type PhotoCopy } from "fewshot-mobile";

import type { Matched } from "../coach/sight.js";
import type { Frame } from "../device/camera.js";
import { closeUp } from "../device/cropping.js";

/** A frame that matches less well than this share of the witness shows the thing leaving the view. */
const FADING = 0.8;
/** After this long a weaker frame replaces the witness anyway, since the camera may be on something else. */
const WITNESS_SECONDS = 2;

export class Witnesses {
  private readonly held = new Map<string, { match: number; seconds: number; image: ImageBitmap }>();

  /** `isCropped` keeps only what is round the box, for a frame that may show other things too. */
  async offer({ image, seconds, signal }: Frame, { name, match, box }: Matched, isCropped: boolean): Promise<void> {
    const held = this.held.get(name);
    if (held && match < FADING * held.match && seconds - held.seconds < WITNESS_SECONDS) return;
    const own = await closeUp(image, isCropped ? box : null);
    if (signal.aborted) own.close();
    signal.throwIfAborted();
    this.held.get(name)?.image.close();
    this.held.set(name, { match, seconds, image: own });
  }

  async copyOf(name: string): Promise<PhotoCopy | undefined> {
    const held = this.held.get(name);
    return held && copyPhoto(held.image);
  }

  keepOnly(names: readonly string[]): void {
    for (const [name, { image }] of this.held) {
      if (names.includes(name)) continue;
      image.close();
      this.held.delete(name);
    }
  }
}
