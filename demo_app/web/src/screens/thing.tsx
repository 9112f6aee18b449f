import { useSignal } from "@preact/signals";
import type { Profile, TaughtObject, TaughtPhoto } from "fewshot-mobile";

import { inOrder, t } from "../language/catalogue.js";
import { Button, Picture } from "../parts/controls.js";
import { Confirm } from "../parts/dialog.js";
import { Page } from "../parts/page.js";
import { recordingNumbers, usePhotoLabel } from "../parts/photo-label.js";
import { deleteTaught } from "../state/deleting.js";
import { draftIsNone, draftPhotos, draftThing, nameDraft } from "../state/draft.js";
import { tell } from "../state/notice.js";
import { reading } from "../state/reading.js";
import { go } from "../state/route.js";
import { notePhotos, photoNotes, thingWith } from "../state/things.js";
import { Rename } from "./rename.js";

interface PhotoProps {
  photo: TaughtPhoto;
  number: number;
  recording: number;
  onDelete: () => unknown;
}

function Tile({ photo, number, recording, onDelete }: PhotoProps) {
  const note = photoNotes.value[photo.id];
  const label = usePhotoLabel(photo, { number, recording, ...note });
  return (
    <li class={note?.isStray ? "marked" : undefined}>
      <Picture blob={photo.blob} />
      <span aria-hidden="true">{number}</span>
      <Button look="round" icon="bin" label={t("thing.deletePhoto", { photo: label })} onPress={onDelete} />
    </li>
  );
}

function Stray({ name, photo, number, recording, onDelete }: PhotoProps & { name: string }) {
  const label = usePhotoLabel(photo, { number, recording, added: photoNotes.value[photo.id]?.added });
  async function keep(): Promise<void> {
    await notePhotos([photo.id], (note) => ({ ...note, isStray: false }));
    tell(t("thing.kept", { number }));
  }
  return (
    <div class="card marked">
      <Picture blob={photo.blob} alt={label} />
      <p>{t("thing.stray", { number, name })}</p>
      <div class="halves">
        <Button look="danger" onPress={onDelete}>
          {t("thing.removeStray", { number })}
        </Button>
        <Button onPress={keep}>{t("thing.keepStray", { number })}</Button>
      </div>
    </div>
  );
}

/** One object, or with no `thing` the photos of none of them. */
export function Thing({ profile, thing }: { profile: Profile; thing?: TaughtObject }) {
  const isAsking = useSignal(false);
  const name = thing?.name ?? t("app.none");
  const photos = thing?.photos ?? profile.none;

  async function deleteAll(): Promise<void> {
    const here = location.hash;
    await deleteTaught((current) => (thing ? thingWith(thing.id, current).photos : current.none));
    if (location.hash === here) go("#/things");
  }

  function deletePhoto(photo: TaughtPhoto): unknown {
    return thing && photos.length === 1 ? (isAsking.value = true) : deleteTaught(() => [photo]);
  }

  function addPhotos(): void {
    go("#/teach");
    const isItsDraft = thing ? !draftIsNone.value && draftThing.value === thing.id : draftIsNone.value;
    if (isItsDraft) return;
    if (draftPhotos.value.length || reading.value) return tell(t("teach.unfinished"));
    nameDraft(thing?.name ?? "");
    draftIsNone.value = !thing;
  }

  const recordings = recordingNumbers(photos.map((photo) => photo.recording));
  const listed = photos.map((photo, place) => ({
    photo,
    number: place + 1,
    recording: recordings[place],
    onDelete: () => deletePhoto(photo),
  }));

  return (
    <Page title={inOrder(name)} back="#/things">
      {listed
        .filter(({ photo }) => photoNotes.value[photo.id]?.isStray)
        .map((each) => (
          <Stray key={each.photo.id} name={name} {...each} />
        ))}
      {thing && <Rename profile={profile} thing={thing} />}
      <div class="halves">
        <Button icon="teach" onPress={addPhotos}>
          {t("thing.addPhotos")}
        </Button>
        <Button look="danger" icon="bin" onPress={deleteAll}>
          {t(thing ? "thing.delete" : "thing.deleteAll")}
        </Button>
      </div>
      <h2>{t("app.photos", { count: photos.length })}</h2>
      <ul class="photos">
        {listed.map((each) => (
          <Tile key={each.photo.id} {...each} />
        ))}
      </ul>
      {isAsking.value && (
        <Confirm
          title={t("thing.lastTitle", { name })}
          text={t("thing.lastText")}
          confirm={t("thing.delete")}
          onConfirm={deleteAll}
          onClose={() => (isAsking.value = false)}
        />
      )}
    </Page>
  );
}
