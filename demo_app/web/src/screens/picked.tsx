/** A picked photo and what it shows, which is worked out again whenever something has been learned. */
import { useSignal } from "@preact/signals";
import type { Profile } from "fewshot-mobile";
import { useLayoutEffect, useMemo } from "preact/hooks";

import { type View, viewOf } from "../coach/looking.js";
import { lookOf } from "../device/looks.js";
import { type OpenedPhoto, openPhoto } from "../device/photo-file.js";
import { say } from "../device/voice.js";
import { t } from "../language/catalogue.js";
import { FileButton } from "../parts/controls.js";
import { ready } from "../state/model.js";
import { notice } from "../state/notice.js";
import { strictness } from "../state/settings.js";
import { contentsOf } from "../state/things.js";

/** With a `name`, only that object is sought. */
export function usePicked(profile: Profile, inWords: (view: View) => string, name?: string) {
  const picked = useSignal<OpenedPhoto | null>(null);
  const view = useSignal<View | null>(null);
  const [opened, recognizer] = [picked.value, ready.value];
  const contents = useMemo(() => contentsOf(profile), [profile]);

  useLayoutEffect(() => {
    if (!opened || !recognizer) return;
    let isWanted = true;
    void (async () => {
      const found = await viewOf(recognizer, opened.photo, await lookOf(opened.copy), strictness.peek(), name);
      if (!isWanted) return;
      view.value = found;
      // After a correction it waits for the news of that.
      say(inWords(found), { important: !notice.peek() });
    })();
    return () => {
      isWanted = false;
      view.value = null;
    };
  }, [opened, recognizer, contents]);

  async function pick([file]: File[]): Promise<void> {
    notice.value = null;
    say(t("files.reading", { count: 1 }), { important: true });
    picked.value = await openPhoto(file);
  }

  return { opened, view: view.value, pick, clear: () => (picked.value = null) };
}

export const PickButton = ({ onFiles }: { onFiles: (files: File[]) => unknown }) => (
  <FileButton look="tool" icon="picture" accept="image/*,.heic,.heif" unavailable={!ready.value} onFiles={onFiles}>
    {t("recognise.pick")}
  </FileButton>
);
