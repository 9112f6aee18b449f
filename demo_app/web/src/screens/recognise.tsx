import { useSignal } from "@preact/signals";
import { copyPhoto, type Profile, type TaughtObject } from "fewshot-mobile";

import { type Summary, summaryOf, withCopies } from "../coach/commentary.js";
import type { View } from "../coach/looking.js";
import { useCamera } from "../device/camera.js";
import { closeUp } from "../device/cropping.js";
import type { OpenedPhoto } from "../device/photo-file.js";
import { say } from "../device/voice.js";
import { helpInWords, nameInWords, summaryInWords } from "../language/answers.js";
import { t } from "../language/catalogue.js";
import { Button } from "../parts/controls.js";
import { Page } from "../parts/page.js";
import { Stage } from "../parts/stage.js";
import { ready } from "../state/model.js";
import { Aim, type Question, Which, WhichName } from "./correction.js";
import { PickButton, usePicked } from "./picked.js";
import { type Answer, type Disputed, doubts, useWatch } from "./watch.js";

function answerOf(view: View): Answer {
  const summary = summaryOf(view);
  return { summary, boxed: withCopies(summary.things, view.seen) };
}

/** Where the model finds things, a photo may show several, so each name stands for what is round its box. */
async function disputedIn({ photo, copy }: OpenedPhoto, { things }: Summary): Promise<Disputed[]> {
  if (!things.length || !ready.peek()?.canFind) return [{ said: things[0]?.name ?? null, copy }];
  const disputed = [];
  for (const { name, box } of things) {
    const crop = await closeUp(photo, box);
    disputed.push({ said: name, copy: await copyPhoto(crop).finally(() => crop.close()) });
  }
  return disputed;
}

function AnswerBar({ summary, isPicked }: { summary: Summary; isPicked: boolean }) {
  const { things } = summary;
  const names = things.map((thing, at) => nameInWords(thing, at === 0)).join(", ");
  const place = things.length === 1 ? things[0].place : null;
  const look = things.some((thing) => thing.isSure) ? "found" : things.length ? "maybe" : "";
  return (
    <div class={`answer ${look}`}>
      <strong dir="auto">{names || summaryInWords(summary, isPicked)}</strong>
      {place && <span>{t(`place.${place}`)}</span>}
    </div>
  );
}

export function Recognise({ profile }: { profile: Profile }) {
  const picked = usePicked(profile, (view) => summaryInWords(summaryOf(view), true));
  /** With more than one, the person first chooses the name that was wrong. */
  const questions = useSignal<readonly Question[]>([]);
  /** The thing that the person has been asked to point at. */
  const aim = useSignal<TaughtObject | null>(null);
  const isPicked = picked.opened !== null;
  const camera = useCamera({ wanted: !isPicked, instead: t("recognise.instead") });
  const watch = useWatch(camera, questions.value.length || aim.value ? null : ready.value);
  const answer = isPicked ? picked.view && answerOf(picked.view) : watch.answer.value;
  const waiting = t(ready.value ? "recognise.looking" : "app.gettingReady");
  const help = answer?.summary.things.length ? helpInWords(answer.summary, isPicked) : null;
  const hasView = isPicked ? answer !== null : camera.isOn.value;
  const unsure = isPicked || answer?.summary.help === "dark" || aim.value ? [] : doubts.value;

  async function dispute(): Promise<void> {
    questions.value = await (picked.opened && answer ? disputedIn(picked.opened, answer.summary) : watch.disputed());
  }

  const sayAgain = () => say(answer ? summaryInWords(answer.summary, isPicked) : waiting, { important: true });
  const close = () => (questions.value = []);

  function askToAim(thing: TaughtObject): void {
    picked.clear();
    aim.value = thing;
  }

  const bar = aim.value ? (
    <p class="answer">{t("correct.aim", { name: aim.value.name })}</p>
  ) : answer ? (
    <AnswerBar summary={answer.summary} isPicked={isPicked} />
  ) : (
    <div class="answer">
      <strong>{waiting}</strong>
    </div>
  );

  return (
    <Page title={t("screen.recognise")}>
      <Stage camera={camera} photo={picked.opened?.copy} boxed={answer?.boxed} isLabelled bar={bar}>
        {help && <p class="hint">{help}</p>}
        <div class="corner">
          {isPicked && (
            <Button icon="camera" onPress={picked.clear}>
              {t("recognise.toCamera")}
            </Button>
          )}
          {unsure.length > 0 && (
            <Button onPress={() => (questions.value = [unsure[0]])}>
              {t("recognise.unsure", { count: unsure.length })}
            </Button>
          )}
        </div>
      </Stage>
      {aim.value ? (
        <Aim camera={camera} thing={aim.value} onDone={() => (aim.value = null)} />
      ) : (
        <div class="tools">
          <PickButton onFiles={picked.pick} />
          <Button look="tool" icon="again" unavailable={!hasView} onPress={sayAgain}>
            {t("recognise.sayAgain")}
          </Button>
          <Button look="tool" icon="wrong" unavailable={!hasView} onPress={dispute}>
            {t("recognise.wrong")}
          </Button>
        </div>
      )}
      {questions.value.length > 1 && (
        <WhichName names={questions.value} onClose={close} onChoose={(chosen) => (questions.value = [chosen])} />
      )}
      {questions.value.length === 1 && (
        <Which profile={profile} question={questions.value[0]} onClose={close} onAim={askToAim} />
      )}
    </Page>
  );
}
