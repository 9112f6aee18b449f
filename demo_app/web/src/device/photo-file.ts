/** Opens a picked photo, with the browser's own decoders where they will do. */
import { copyPhoto, type Photo, type PhotoCopy } from "fewshot-mobile";

import { t } from "../language/catalogue.js";
import { kindOf, Refusal } from "../language/errors.js";
import { fileName } from "../language/phrases.js";
import { decodeHeic, isHeic, NoDecoder } from "./heic.js";

export type Fault =
  "unreadable" | "tooLarge" | "rawPhoto" | "jpegXl" | "tooLong" | "companion" | "noDecoder" | "blank" | "repeated";

export class FileFault extends Refusal {
  constructor(
    readonly fault: Fault,
    file: File,
  ) {
    super(t(`files.${fault}`, { count: 1, files: fileName(file) }));
  }
}

export interface OpenedPhoto {
  /** At its full size. */
  photo: Photo;
  copy: PhotoCopy;
}

const withCopy = async (photo: Photo) => ({ photo, copy: await copyPhoto(photo) });

export async function openPhoto(file: File): Promise<OpenedPhoto> {
  try {
    return await withCopy(file).catch(async (error: unknown) => {
      if (kindOf(error) || !(await isHeic(file))) throw error;
      return withCopy(await decodeHeic(file));
    });
  } catch (error) {
    if (error instanceof NoDecoder) throw new FileFault("noDecoder", file);
    const kind = kindOf(error);
    throw new FileFault(kind === "tooLarge" || kind === "rawPhoto" || kind === "jpegXl" ? kind : "unreadable", file);
  }
}
