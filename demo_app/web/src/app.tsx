import { useLayoutEffect } from "preact/hooks";

import { focusHeading } from "./device/focus.js";
import { t } from "./language/catalogue.js";
import { Icon } from "./parts/icon.js";
import { Page } from "./parts/page.js";
import { Benchmark } from "./screens/benchmark.js";
import { Checking } from "./screens/checking.js";
import { DeleteEverything } from "./screens/delete-everything.js";
import { Deleted } from "./screens/deleted.js";
import { Find } from "./screens/find.js";
import { Licences } from "./screens/licences.js";
import { Recognise } from "./screens/recognise.js";
import { Settings } from "./screens/settings.js";
import { Teach } from "./screens/teach.js";
import { Thing } from "./screens/thing.js";
import { NONE_ID, Things } from "./screens/things.js";
import { Welcome } from "./screens/welcome.js";
import { notice } from "./state/notice.js";
import { route } from "./state/route.js";
import { profile, storeProblem } from "./state/things.js";

const TABS = ["recognise", "find", "teach", "things"] as const;

function Screen() {
  const [{ screen, id }, current] = [route.value, profile.value];
  if (storeProblem.value) {
    return (
      <Page title={t("app.name")}>
        <p class="notice problem">{storeProblem.value}</p>
        <DeleteEverything />
      </Page>
    );
  }
  if (!current) return <Page title={t("app.name")}>{null}</Page>;
  const thing = current.objects.find((object) => object.id === id);
  if (screen === "settings") return <Settings />;
  if (screen === "benchmark") return <Benchmark />;
  if (screen === "licences") return <Licences />;
  if (screen === "deleted") return <Deleted />;
  if (screen === "teach")
    return thing?.photos.length ? <Checking key={id} thing={thing} /> : <Teach profile={current} />;
  if (screen === "find") return <Find profile={current} thing={thing} />;
  if (screen === "things") {
    return thing || (id === NONE_ID && current.none.length) ? (
      <Thing key={id} profile={current} thing={thing} />
    ) : (
      <Things profile={current} />
    );
  }
  return current.objects.length ? <Recognise profile={current} /> : <Welcome />;
}

const firstRoute = route.peek();

export function App() {
  // A screen reader starts each new screen from its heading. Any later, this would take the focus from the person.
  useLayoutEffect(() => {
    if (route.value !== firstRoute && !notice.peek()?.action) focusHeading();
  }, [route.value]);
  const tab = route.value.screen || "recognise";
  return (
    <>
      <Screen />
      <nav aria-label={t("app.tabs")}>
        {TABS.map((name) => (
          <a key={name} href={`#/${name}`} aria-current={name === tab ? "page" : undefined}>
            <Icon name={name} />
            {t(`screen.${name}`)}
          </a>
        ))}
      </nav>
    </>
  );
}
