import { LIMITS, Profile } from "fewshot-mobile";

import { saveFile } from "../device/files.js";
import { say } from "../device/voice.js";
import { t } from "../language/catalogue.js";
import { kindOf } from "../language/errors.js";
import { twinOf } from "../language/names.js";
import { fileName, sentences } from "../language/phrases.js";
import { Button, FileButton } from "../parts/controls.js";
import { Page } from "../parts/page.js";
import { NothingTaught, ThingList } from "../parts/thing-list.js";
import { notice, report, tell } from "../state/notice.js";
import { bin, type Edit, edit, undoing } from "../state/things.js";
import { updateProfile } from "../storage/profile.js";
import { DeleteEverything } from "./delete-everything.js";

/** Stands for the photos of none of the objects, where an object's id would. */
export const NONE_ID = "none";

const EXPORT_NAME = "my-things.fsm";

async function exportProfile(): Promise<void> {
  saveFile(await (await updateProfile()).write(), EXPORT_NAME);
  tell(t("things.exported", { file: EXPORT_NAME }));
}

function whyNotRead(error: unknown): string {
  if (kindOf(error) === "unsupported") return t("error.newer");
  if (kindOf(error) !== "tooLarge") return t("things.notABackup");
  return t("things.backupTooLarge", { objects: LIMITS.objects, photos: LIMITS.photos, letters: LIMITS.nameLength });
}

/** What the import changed, which may be much less than the file holds. */
function summary({ before, after, added }: Edit): string {
  const known = new Set(before.objects.map((object) => object.id));
  const arrivals = after.objects.filter((object) => !known.has(object.id));
  const [alike] = arrivals.flatMap(({ name }) => {
    const twin = twinOf(name, before.objects);
    return twin ? [{ name, other: twin.name }] : [];
  });
  return sentences(
    t("things.imported", { things: arrivals.length, count: added.length }),
    alike && t("things.alike", alike),
  );
}

async function importProfile([file]: File[]): Promise<void> {
  notice.value = null;
  say(t("files.reading", { count: 1 }), { important: true });
  let other: Profile;
  try {
    other = await Profile.read(file);
  } catch (error) {
    return report(t("things.notImported", { file: fileName(file), cause: whyNotRead(error) }));
  }
  // Taken whole where there is nothing to merge with, so that what it has learned is kept.
  const done = await edit((current) => (current.objects.length || current.none.length ? current.merge(other) : other));
  if (done.added.length) tell(summary(done), undoing(done));
  else tell(t("things.nothingNew", { file: fileName(file) }));
}

export function Things({ profile: { objects, none } }: { profile: Profile }) {
  const things = none.length ? [...objects, { id: NONE_ID, name: t("app.none"), photos: none }] : objects;
  return (
    <Page title={t("screen.things")}>
      {things.length ? <ThingList things={things} screen="things" /> : <NothingTaught />}
      {bin.value.count > 0 && (
        <a class="button" href="#/deleted">
          {t("deleted.link", bin.value)}
        </a>
      )}
      <h2>{t("things.backUp")}</h2>
      <p class="aside">{t("things.backUpHow")}</p>
      <div class="halves">
        <Button icon="save" unavailable={!things.length} onPress={exportProfile}>
          {t("things.export")}
        </Button>
        <FileButton icon="open" onFiles={importProfile}>
          {t("things.import")}
        </FileButton>
      </div>
      <DeleteEverything />
    </Page>
  );
}
