/** The end of teaching: the person points at the thing from further away, and may keep the views in which it is missed. */
import { useSignal } from "@preact/signals";
import { copyPhoto, isRepeat, type Look, measurePhoto, type PhotoCopy, type TaughtObject } from "fewshot-mobile";
import { useLayoutEffect, useMemo } from "preact/hooks";

import { showsNothing } from "../coach/blank.js";
import { Check } from "../coach/check.js";
import { seeker } from "../coach/looking.js";
import { Pacer } from "../coach/pacer.js";
import type { Seen } from "../coach/sight.js";
import { type Frame, useCamera, useFrames } from "../device/camera.js";
import { say } from "../device/voice.js";
import { t } from "../language/catalogue.js";
import { Button, Picture } from "../parts/controls.js";
import { Dialog } from "../parts/dialog.js";
import { Page } from "../parts/page.js";
import { Stage } from "../parts/stage.js";
import { ready } from "../state/model.js";
import { tell } from "../state/notice.js";
import { go } from "../state/route.js";
import { strictness } from "../state/settings.js";
import { edit, thingWith, undoing } from "../state/things.js";

const VIEWS_OFFERED = 3;
const VIEWS_APART_SECONDS = 1.5;

interface Missed {
  look: Look;
  seconds: number;
  copy: PhotoCopy;
}

/** The latest are kept, since in the first the person is still stepping back. */
async function withView(missed: readonly Missed[], { image, seconds }: Frame, look: Look): Promise<readonly Missed[]> {
  const last = missed.at(-1);
  if (last && (look.blurred || seconds - last.seconds < VIEWS_APART_SECONDS)) return missed;
  if (missed.some((other) => isRepeat(look, other.look))) return missed;
  const sharp = missed.filter((other) => !other.look.blurred);
  return [...sharp, { look, seconds, copy: await copyPhoto(image) }].slice(-VIEWS_OFFERED);
}

function Offer({ thing, views, onClose }: { thing: TaughtObject; views: readonly PhotoCopy[]; onClose: () => void }) {
  async function keep(): Promise<void> {
    const done = await edit((current) => current.add(thingWith(thing.id, current).name, views, { recording: true }));
    onClose();
    if (done.added.length) tell(t("check.kept", { name: thing.name, count: done.added.length }), undoing(done));
    else tell(t("teach.known", { name: thing.name, count: views.length }));
  }
  const count = views.length;
  return (
    <Dialog title={t("check.failedTitle")} text={t("check.failed", { name: thing.name, count })} onClose={onClose}>
      <div class="views">
        {views.map(({ sha256, blob }, place) => (
          <Picture key={sha256} blob={blob} alt={t("check.view", { number: place + 1 })} />
        ))}
      </div>
      <div class="answers">
        <Button look="primary" onPress={keep}>
          {t("check.keep", { count })}
        </Button>
        <Button onPress={onClose}>{t("app.tryAgain")}</Button>
        <Button look="quiet" onPress={() => (location.hash = "#/teach")}>
          {t("check.skip")}
        </Button>
      </div>
    </Dialog>
  );
}

export function Checking({ thing }: { thing: TaughtObject }) {
  const camera = useCamera();
  const offered = useSignal<readonly PhotoCopy[] | null>(null);
  const shown = useSignal<{ words: string; seen: readonly Seen[] } | null>(null);
  const recognizer = camera.isOn.value && !offered.value ? ready.value : null;
  const run = useMemo(
    () =>
      recognizer && {
        seek: seeker(recognizer, thing.name, strictness.peek()),
        check: new Check(),
        pacer: new Pacer(Infinity),
        missed: [] as readonly Missed[],
      },
    [recognizer, thing.name],
  );
  useLayoutEffect(() => () => void (shown.value = null), [run]);

  function pass(): void {
    go("#/teach");
    tell(t("check.passed", { name: thing.name }), {
      label: t("teach.try"),
      run: () => (location.hash = "#/recognise"),
    });
  }

  useFrames(
    camera,
    run &&
      (async (frame) => {
        const look = await measurePhoto(frame.image);
        const { seen } = await run.seek(frame.image, look);
        const fault = look.dark ? "hint.dark" : showsNothing(look) ? "hint.blank" : null;
        const verdict = run.check.push(seen, !fault, frame.seconds);
        if (verdict === "tooNear") run.missed = [];
        else if (!fault) run.missed = await withView(run.missed, frame, look);
        frame.signal.throwIfAborted();
        if (verdict === "passed") return pass();
        if (verdict === "failed") return void (offered.value = run.missed.map(({ copy }) => copy));
        const words = t(verdict === "tooNear" ? "check.tooNear" : (fault ?? "check.looking"));
        shown.value = { words, seen: seen.slice(0, 1) };
        if (run.pacer.isDue(words, frame.seconds)) say(words);
      }),
  );

  const bar = (
    <div class="answer directions">
      <strong>{shown.value?.words ?? t(ready.value ? "check.looking" : "app.gettingReady")}</strong>
    </div>
  );
  return (
    <Page title={t("check.title", { name: thing.name })} back="#/teach">
      <Stage camera={camera} boxed={shown.value?.seen} bar={bar} />
      <a class="button" href="#/teach">
        {t("check.skip")}
      </a>
      {offered.value && <Offer thing={thing} views={offered.value} onClose={() => (offered.value = null)} />}
    </Page>
  );
}
