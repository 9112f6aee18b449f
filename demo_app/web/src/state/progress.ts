/** The slow work that is under way, in words. Work that takes long is said as well as shown. */
import { computed, effect } from "@preact/signals";

import { say } from "../device/voice.js";
import { t } from "../language/catalogue.js";
import { ready, work } from "./model.js";
import { notice } from "./notice.js";
import { reading } from "./reading.js";
import { isTeaching } from "./teaching.js";

export interface Progress {
  what: string;
  amount: string;
  share: number;
}

const REMINDER_MS = 8000;

export const progress = computed((): Progress | null => {
  const [files, now] = [reading.value, work.value];
  if (files) return { what: t("work.reading"), amount: t("work.count", files), share: files.done / files.total };
  if (now.state === "downloading") {
    const amount = now.total ? t("work.megabytes", { done: now.done / 1e6, total: now.total / 1e6 }) : "";
    return { what: t("work.loading"), amount, share: now.done / (now.total || 1) };
  }
  if (now.state === "relearning") {
    const share = now.done / now.total;
    return { what: t("work.relearning"), amount: t("work.share", { share }), share };
  }
  if (now.state !== "learning" && !isTeaching.value) return null;
  const share = now.state === "learning" ? now.done / now.total : 0;
  return { what: t("work.learning"), amount: t("work.share", { share }), share };
});

const isWorking = computed(() => progress.value !== null);
const isRelearning = computed(() => work.value.state === "relearning");

export function announceProgress(): void {
  let wasSaid = false;
  // The person did not ask for this work, so it is said at once.
  effect(() => {
    if (!isRelearning.value) return;
    wasSaid = true;
    say(t("work.relearningStarted"), { important: !notice.peek() });
  });
  effect(() => {
    if (!isWorking.value) return;
    const timer = setInterval(() => {
      const { what, amount } = progress.peek() as Progress;
      wasSaid = true;
      say(amount ? `${what}, ${amount}` : what);
    }, REMINDER_MS);
    return () => {
      clearInterval(timer);
      if (wasSaid && ready.peek() && !notice.peek()) say(t("work.ready"));
      wasSaid = false;
    };
  });
}
