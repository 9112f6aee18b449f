import type { Profile, TaughtObject } from "fewshot-mobile";

import { useCamera } from "../device/camera.js";
import { cueInWords, photoInWords } from "../language/answers.js";
import { t } from "../language/catalogue.js";
import { Button } from "../parts/controls.js";
import { Icon } from "../parts/icon.js";
import { Page } from "../parts/page.js";
import { Stage } from "../parts/stage.js";
import { NothingTaught, ThingList } from "../parts/thing-list.js";
import { ready } from "../state/model.js";
import { useGuidance } from "./guidance.js";
import { PickButton, usePicked } from "./picked.js";

function Search({ profile, name }: { profile: Profile; name: string }) {
  const picked = usePicked(profile, photoInWords, name);
  const camera = useCamera({ wanted: !picked.opened, instead: t("recognise.instead") });
  const cue = useGuidance(camera, ready.value, name);
  const isInView = cue?.state === "sure" || cue?.state === "maybe";
  const live = isInView ? { name, isSure: cue.state === "sure", box: cue.box ?? null } : undefined;
  const seen = picked.opened ? picked.view?.seen[0] : live;
  const words = picked.opened ? picked.view && photoInWords(picked.view) : cue && cueInWords(cue);
  const bar = (
    <div class={`answer directions ${seen ? (seen.isSure ? "found" : "maybe") : ""}`}>
      <strong>{words ?? t(picked.opened && ready.value ? "recognise.looking" : "app.gettingReady")}</strong>
    </div>
  );

  return (
    <Page title={t("find.title", { name })} back="#/find">
      <Stage camera={camera} photo={picked.opened?.copy} boxed={seen && [seen]} bar={bar}>
        {picked.opened && (
          <div class="corner">
            <Button icon="camera" onPress={picked.clear}>
              {t("recognise.toCamera")}
            </Button>
          </div>
        )}
      </Stage>
      <div class="tools">
        <PickButton onFiles={picked.pick} />
        <a class="button tool" href="#/find">
          <Icon name="close" />
          {t("find.stop")}
        </a>
      </div>
    </Page>
  );
}

export function Find({ profile, thing }: { profile: Profile; thing?: TaughtObject }) {
  if (thing?.photos.length) return <Search key={thing.id} profile={profile} name={thing.name} />;
  return (
    <Page title={t("screen.find")}>
      {profile.objects.length ? (
        <>
          <p class="aside">{t("find.how")}</p>
          <ThingList things={profile.objects} screen="find" />
        </>
      ) : (
        <NothingTaught />
      )}
    </Page>
  );
}
