import type { TaughtObject } from "fewshot-mobile";

import { inOrder, t } from "../language/catalogue.js";
import { photoNotes } from "../state/things.js";
import { Picture } from "./controls.js";
import { Icon } from "./icon.js";

function Marks({ photos }: Pick<TaughtObject, "photos">) {
  const count = photos.filter(({ id }) => photoNotes.value[id]?.isStray).length;
  return count ? <small class="mark"> {t("things.toCheck", { count })}</small> : null;
}

/** Links to `#/<screen>/<id>`. */
export const ThingList = ({ things, screen }: { things: readonly TaughtObject[]; screen: string }) => (
  <ul class="things">
    {things.map(({ id, name, photos }) => (
      <li key={id}>
        <a href={`#/${screen}/${id}`}>
          {photos.length > 0 && <Picture blob={photos[0].blob} />}
          <span>
            <strong dir="auto">{inOrder(name)}</strong> <small>{t("app.photos", { count: photos.length })}</small>
            {screen === "things" && <Marks photos={photos} />}
          </span>
          <Icon name="onward" />
        </a>
      </li>
    ))}
  </ul>
);

export const NothingTaught = () => (
  <div class="empty">
    <p>{t("app.nothingTaught")}</p>
    <a class="button primary" href="#/teach">
      {t("app.teachFirst")}
    </a>
  </div>
);
