/** Tells by their names which files one press of the shutter made, as `fsm teach` does. */
import { isNamedRaw } from "fewshot-mobile";

const PHOTO_SUFFIX = /\.(jpe?g|jpe|jfif|mpo|png|hei[cf]|hif|avif|webp|gif|bmp|tiff?|ppm|pgm|jxl|jp2)$/i;
const SUFFIX = /\.[^.]*$/;

/** What the names of one shot's files have in common. */
export function shotOf(name: string): string {
  const stem = name.normalize("NFC").trim().toLowerCase().replace(SUFFIX, "");
  // A Pixel puts the mode and the part after a dot: PXL_1.RAW-01.MP.COVER.jpg.
  if (stem.startsWith("pxl_")) return stem.split(".")[0];
  // Some tools keep the first extension, as in IMG_1.HEIC.MOV. iCloud names the clip IMG_1_HEVC.MOV.
  return PHOTO_SUFFIX.test(stem) || isNamedRaw(stem) ? stem.replace(SUFFIX, "") : stem.replace(/(_hevc|\.mp)$/, "");
}

/** The files that are not photos, and whose shot is among them as a photo. */
export function besidePhotos(files: readonly File[]): Set<File> {
  const isPhoto = (file: File) => PHOTO_SUFFIX.test(file.name);
  const shots = new Set(files.filter(isPhoto).map((file) => shotOf(file.name)));
  return new Set(files.filter((file) => !isPhoto(file) && shots.has(shotOf(file.name))));
}
