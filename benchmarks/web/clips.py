"""Films still photos with a shaky, badly aimed camera, and records the model's answer to each frame.

announcements.ts then replays those answers through the app's own commentary. The answers come from the Python runtime,
which is several times faster than wasm and which the browser tests hold the library to.
"""

import argparse
import csv
import dataclasses
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fewshot_mobile import Follower, Recognizer
from fewshot_mobile.runtime.coaching import quality

RATE, CLIP_FRAMES = 4, 16
WAYS = (10, 4)  # in turn
SHOTS = 5
LEAST_MATCH = 0.1  # under every bar of the app
OBJECT_CLIPS, STRANGER_CLIPS, ROOM_CLIPS = 18, 12, 5
TEST_ROOMS = ("dancing_hall", "lebombo", "lythwood_room", "pine_attic", "st_fagans_interior", "vestibule")

# Standard deviations of the camera's pose: x and y as shares of the view, roll in radians, and log zoom.
AIM = np.array([0.12, 0.12, 0.12, 0.15])  # off for the whole clip
SHAKE = np.array([0.09, 0.09, 0.08, 0.06])  # about that aim
SHAKE_MEMORY = 0.7
EXPOSURE = 0.25  # of the time between frames, during which the camera moves
EXPOSURE_STEPS = 6
MARGIN = 256

Aim = tuple[float, float] | None


def film(path: Path, aim: Aim, rng: np.random.Generator) -> Iterator[Image.Image]:
    """Frames of one photo, aimed roughly at a point in it or else at its middle."""
    photo = Image.open(path).convert("RGB")
    size = np.array(photo.size)
    scene = Image.fromarray(np.pad(np.asarray(photo), [(MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)], "edge"))
    target = MARGIN + (size / 2 if aim is None else np.array(aim))
    off, shake, light = rng.normal(0, AIM), rng.normal(0, SHAKE), rng.uniform(0.6, 1.15)

    def view(pose: Any) -> Any:
        x, y, roll, zoom = pose
        turn = np.exp(-0.15 - zoom) * np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
        corner = target + size * (x, y) - turn @ size / 2
        matrix = np.column_stack([turn, corner]).ravel().tolist()
        return np.asarray(scene.transform(photo.size, Image.Transform.AFFINE, matrix))

    for _ in range(CLIP_FRAMES):
        move = (SHAKE_MEMORY - 1) * shake + rng.normal(0, SHAKE * np.sqrt(1 - SHAKE_MEMORY**2))
        views = [view(off + shake + part * move) for part in np.linspace(0, EXPOSURE, EXPOSURE_STEPS)]
        shake += move
        frame = light * np.mean(views, axis=0, dtype=np.float32) + rng.normal(0, 3, (*photo.size[::-1], 1))
        yield Image.fromarray(frame.clip(0, 255).astype(np.uint8))


def answers_to(frame: Image.Image, recognizer: Recognizer, follower: Follower) -> dict[str, Any]:
    """All that the app might ask about a frame. Its extent is given as whole, since no clip is of a bare wall."""
    look = quality.measure(frame)
    # At a strictness of 1 there is always a reason, and the app passes over it when it names.
    prediction = dataclasses.asdict(recognizer.predict(frame, strictness=1))
    return {
        "found": [dataclasses.asdict(each) for each in follower.see(frame)],
        "prediction": prediction | {"width": frame.width, "height": frame.height},
        "look": {"dark": bool(look.is_dark), "extent": 1, "thumbnail": look.thumbnail.astype(int).tolist()},
    }


def session(
    objects: dict[str, list[Path]], rooms: list[Path], aims: dict[Path, Aim], model: str | None, seed: int, steady: bool
) -> list[dict[str, Any]]:
    """Teaches some objects, then films other photos of them, other objects and empty rooms, in a shuffled order."""
    rng = random.Random(seed)
    names, ways = rng.sample(sorted(objects), len(objects)), WAYS[seed % len(WAYS)]
    photos = {name: rng.sample(objects[name], len(objects[name])) for name in names}
    unseen = [(name, photo) for name in names[:ways] for photo in photos[name][SHOTS:]]
    strangers = [photo for name in names[ways:] for photo in photos[name]]
    clips: list[tuple[str | None, Path]] = [*rng.sample(unseen, min(OBJECT_CLIPS, len(unseen)))]
    clips += [(None, photo) for photo in rng.sample(strangers, STRANGER_CLIPS) + rng.sample(rooms, ROOM_CLIPS)]
    rng.shuffle(clips)

    with tempfile.TemporaryDirectory() as scratch:
        recognizer = Recognizer.open(Path(scratch, "things.fsm"), model)
        for name in names[:ways]:
            recognizer.teach(name, photos[name][:SHOTS])
        camera, answered = np.random.default_rng(seed), []
        for shows, photo in clips:
            follower = recognizer.follow(strictness=LEAST_MATCH)
            frames = (
                [Image.open(photo).convert("RGB")] * CLIP_FRAMES if steady else film(photo, aims.get(photo), camera)
            )
            answered.append({"shows": shows, "frames": [answers_to(frame, recognizer, follower) for frame in frames]})
    return answered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=Path, help="a set with splits.csv and boxes.csv, such as INSTRE")
    parser.add_argument("rooms", type=Path, help="a folder of photos of empty rooms")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--sessions", type=int, default=4)
    parser.add_argument("--steady", action="store_true", help="hold the camera still, on the sharp photo")
    parser.add_argument("--model")
    options = parser.parse_args()

    with (options.objects / "splits.csv").open() as table:
        names = [row["class"] for row in csv.DictReader(table) if row["split"] == options.split]
    with (options.objects / "boxes.csv").open() as table:
        aims: dict[Path, Aim] = {
            options.objects / row["file"]: (int(row["x"]) + int(row["w"]) / 2, int(row["y"]) + int(row["h"]) / 2)
            for row in csv.DictReader(table)
        }
    objects = {name: sorted((options.objects / name).glob("*.jpg")) for name in names}
    is_test = options.split == "test"
    rooms = [path for path in sorted(options.rooms.glob("*.jpg")) if any(r in path.name for r in TEST_ROOMS) == is_test]
    sessions = [session(objects, rooms, aims, options.model, seed, options.steady) for seed in range(options.sessions)]
    print(json.dumps({"rate": RATE, "sessions": sessions}))


if __name__ == "__main__":
    main()
