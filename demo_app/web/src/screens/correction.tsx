/** Teaching from a mistake: asks what a view shows, or has the person aim again where the view is not known. */
import { copyPhoto, type PhotoCopy, type Profile, type TaughtObject } from "fewshot-mobile";
import { useLayoutEffect, useRef } from "preact/hooks";

import { showsNothing } from "../coach/blank.js";
import { hintFor } from "../coach/recording.js";
import type { Camera } from "../device/camera.js";
import { giveFocus } from "../device/focus.js";
import { lookOf } from "../device/looks.js";
import { say } from "../device/voice.js";
import { inOrder, t } from "../language/catalogue.js";
import { Refusal } from "../language/errors.js";
import { titleOf } from "../language/phrases.js";
import { Button, Picture } from "../parts/controls.js";
import { Dialog } from "../parts/dialog.js";
import { tell } from "../state/notice.js";
import { edit, thingWith, undoing } from "../state/things.js";
import { type Disputed, doubts } from "./watch.js";

export interface Question extends Disputed {
  /** For a frame in doubt, the likeliest object. */
  guess?: string;
}

/** With no thing, the view shows none of them. */
async function addView(copy: PhotoCopy, thing?: TaughtObject): Promise<void> {
  const look = await lookOf(copy);
  if (showsNothing(look, !thing)) throw new Refusal(t("shutter.refused", { hint: t(hintFor(look) ?? "hint.blank") }));
  const done = await edit((current) => current.add(thing ? thingWith(thing.id, current).name : null, [copy]));
  const name = titleOf(thing?.name ?? null);
  if (done.added.length) tell(t("correct.added", { name }), undoing(done));
  else tell(t("teach.known", { name, count: 1 }));
}

function wording({ said, copy, guess }: Question): string {
  if (guess !== undefined) return t("correct.doubt", { guess });
  if (said === undefined) return t("correct.saidNothing");
  return t(copy ? "correct.said" : "correct.saidNone", { answer: said ?? t("app.none") });
}

interface WhichProps {
  profile: Profile;
  question: Question;
  onClose: () => void;
  onAim: (thing: TaughtObject) => void;
}

export function Which({ profile, question, onClose, onAim }: WhichProps) {
  const { copy, said, guess } = question;
  const settle = () => {
    doubts.value = doubts.value.filter((doubt) => doubt.copy !== copy);
    onClose();
  };
  const choose = (thing?: TaughtObject) => () => {
    settle();
    return copy ? addView(copy, thing) : thing && onAim(thing);
  };
  return (
    <Dialog title={t("correct.title")} text={wording(question)} onClose={onClose}>
      {copy && <Picture blob={copy.blob} alt={t("correct.view")} />}
      <div class="answers">
        {profile.objects.map((thing) => (
          <Button key={thing.id} onPress={choose(thing)}>
            {thing.photos.length > 0 && <Picture blob={thing.photos[0].blob} />}
            <span dir="auto">{inOrder(thing.name)}</span>
          </Button>
        ))}
        {copy && said !== null && <Button onPress={choose()}>{t("app.none")}</Button>}
        {guess !== undefined && (
          <Button look="quiet" onPress={settle}>
            {t("correct.skip")}
          </Button>
        )}
      </div>
    </Dialog>
  );
}

interface WhichNameProps {
  names: readonly Disputed[];
  onClose: () => void;
  onChoose: (question: Question) => void;
}

/** Where several things were named. */
export function WhichName({ names, onClose, onChoose }: WhichNameProps) {
  const all = names.map(({ said }) => said).join(", ");
  return (
    <Dialog title={t("correct.whichTitle")} text={t("correct.which")} onClose={onClose}>
      <div class="answers">
        {names.map((each) => (
          <Button key={each.said} onPress={() => onChoose(each)}>
            {each.copy && <Picture blob={each.copy.blob} />}
            <span dir="auto">{each.said}</span>
          </Button>
        ))}
        <Button onPress={() => onChoose({ said: all })}>{t("correct.missed")}</Button>
      </div>
    </Dialog>
  );
}

/** Stands in for the screen's tools until the view has been taken. */
export function Aim({ camera, thing, onDone }: { camera: Camera; thing: TaughtObject; onDone: () => void }) {
  const tools = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    giveFocus(tools.current?.querySelector("button"));
    say(t("correct.aim", { name: thing.name }), { important: true });
  }, []);
  async function take(): Promise<void> {
    await addView(await copyPhoto(camera.video.current as HTMLVideoElement), thing);
    onDone();
  }
  return (
    <div ref={tools} class="tools">
      <Button look="tool primary" icon="camera" unavailable={!camera.isOn.value} onPress={take}>
        {t("correct.addView")}
      </Button>
      <Button look="tool" icon="close" onPress={onDone}>
        {t("app.cancel")}
      </Button>
    </div>
  );
}
