import { STRICTNESS } from "../coach/sight.js";
import { canVibrate } from "../device/tones.js";
import { t } from "../language/catalogue.js";
import { Button, Check } from "../parts/controls.js";
import { Page } from "../parts/page.js";
import { installOffer, isInAppleBrowser, isInstalledOnApple, offlineCopy, persistent } from "../state/install.js";
import { recognizer } from "../state/model.js";
import { sounds, strictness, vibration } from "../state/settings.js";

const LEVELS = ["eager", "balanced", "careful"] as const;

function Install() {
  const offer = installOffer.value;
  if (isInstalledOnApple) return <p class="aside">{t("install.arrived")}</p>;
  if (!offer) return <p class="aside">{t(isInAppleBrowser ? "install.move" : "install.how")}</p>;
  return (
    <Button look="primary" onPress={() => offer.prompt()}>
      {t("install.button")}
    </Button>
  );
}

export function Settings() {
  const opened = recognizer.value;
  const offline = offlineCopy.value === "kept" && !opened ? "pending" : offlineCopy.value;
  return (
    <Page title={t("screen.settings")}>
      <fieldset>
        <legend>{t("settings.naming")}</legend>
        {LEVELS.map((name) => (
          <label key={name} class="choice">
            <input
              type="radio"
              name="strictness"
              checked={strictness.value === STRICTNESS[name]}
              onChange={() => (strictness.value = STRICTNESS[name])}
            />
            <span>
              <strong>{t(`settings.${name}`)}.</strong> {t(`settings.${name}Text`)}
            </span>
          </label>
        ))}
      </fieldset>
      <fieldset>
        <legend>{t("settings.sound")}</legend>
        <Check state={sounds}>{t("settings.tones")}</Check>
        {canVibrate && <Check state={vibration}>{t("settings.vibration")}</Check>}
        <p class="aside">{t("settings.speech")}</p>
      </fieldset>
      <h2>{t("settings.device")}</h2>
      <dl>
        <dt>{t("settings.offline")}</dt>
        <dd>{t(`settings.offline.${offline}`)}</dd>
        <dt>{t("settings.storage")}</dt>
        <dd>{t(persistent.value ? "settings.persistent" : "settings.notPersistent")}</dd>
        <dt>{t("settings.language")}</dt>
        <dd>{t("settings.languageText")}</dd>
        <dt>{t("settings.model")}</dt>
        <dd>
          {opened ? t("settings.modelText", { ...opened.model, threads: opened.threads }) : t("settings.notLoaded")}
        </dd>
      </dl>
      <Install />
      <a class="button" href="#/benchmark">
        {t("screen.benchmark")}
      </a>
      <a class="button quiet" href="#/licences">
        {t("screen.licences")}
      </a>
    </Page>
  );
}
