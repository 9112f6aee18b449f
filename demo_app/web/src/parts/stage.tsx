/** The whole of the camera's picture with boxes over it, and the answer beside it. */
import { useSignal } from "@preact/signals";
import type { PhotoCopy } from "fewshot-mobile";
import type { ComponentChildren } from "preact";

import type { Seen } from "../coach/sight.js";
import type { Camera } from "../device/camera.js";
import { inOrder, t } from "../language/catalogue.js";
import { Button, Picture } from "./controls.js";
import { Icon } from "./icon.js";

interface Props {
  camera: Camera;
  /** Shown in place of the camera. */
  photo?: PhotoCopy;
  boxed?: readonly Seen[];
  /** Whether each box bears its name. */
  isLabelled?: boolean;
  /** Outside the picture, so that it hides none of it. */
  bar?: ComponentChildren;
  /** Over the picture. */
  children?: ComponentChildren;
}

const percent = (share: number) => `${100 * share}%`;

function Outlines({ boxed, aspect, isLabelled }: { boxed: readonly Seen[]; aspect: number; isLabelled?: boolean }) {
  return (
    <div class="outlines" aria-hidden="true">
      <div style={{ "--aspect": aspect }}>
        {boxed.map(({ name, isSure, box }, at) => {
          if (!box) return null;
          const [left, top, width, height] = box.map(percent);
          const copies = boxed.slice(0, at).filter((other) => other.name === name).length;
          return (
            <div
              key={`${copies} ${name}`}
              class={`outline ${isSure ? "" : "maybe"}`}
              style={{ left, top, width, height }}
            >
              {isLabelled && <span dir="auto">{inOrder(name)}</span>}
            </div>
          );
        })}
      </div>
    </div>
  );
}

export function Stage({ camera, photo, boxed, isLabelled, bar, children }: Props) {
  const problem = photo ? null : camera.problem.value;
  const cameraAspect = useSignal(1);
  const aspect = photo ? photo.width / photo.height : cameraAspect.value;
  const measure = ({ currentTarget: video }: { currentTarget: HTMLVideoElement }) => {
    if (video.videoHeight) cameraAspect.value = video.videoWidth / video.videoHeight;
  };
  return (
    <>
      <div class="stage">
        <video
          ref={camera.video}
          hidden={!!photo}
          muted
          playsInline
          aria-hidden="true"
          tabIndex={-1}
          onResize={measure}
        />
        {photo && <Picture blob={photo.blob} alt={t("recognise.picked")} />}
        {boxed && !problem && <Outlines boxed={boxed} aspect={aspect} isLabelled={isLabelled} />}
        {problem ? (
          <div class="no-camera">
            <Icon name="camera" />
            <p>{problem}</p>
            <Button onPress={camera.retry}>{t("camera.retry")}</Button>
          </div>
        ) : (
          children
        )}
      </div>
      {!problem && bar}
    </>
  );
}
