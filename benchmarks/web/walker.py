"""A person who cannot see, and moves a shaking camera over a still photo as the app's English words tell them to."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageStat

RATE = 4  # frames a second
FRAME = (960, 720)  # turned for an upright scene
REACTION_SECONDS = 0.5
TURN_SPEED = 0.2  # views a second
STEP_SPEED = 0.35  # of the logarithm of the distance, a second
ROLL_SPEED = 0.3  # radians a second
TRYING_SECONDS = 2.0  # for stepping back or trying another angle, before sweeping again
AIM = 0.15  # How far from the scene's middle a walk may start, as a share of the view.
SWEEP_SPAN = (0.6, 1.0)  # The views of a sweep, as shares of the first.

# Standard deviations about the intended pose: x and y as shares of the view, roll in radians, and log zoom.
SHAKE = np.array([0.025, 0.025, 0.04, 0.02])
SHAKE_MEMORY = 0.7
EXPOSURE = 0.13  # of the time between frames, which is 1/30 s
EXPOSURE_STEPS = 3

WAYS = {"left": (-1, 0), "right": (1, 0), "higher": (0, -1), "lower": (0, 1)}

Vector = NDArray[np.float64]


def action_for(words: str) -> str:
    words = words.lower()
    if "move back" in words or "it was straight ahead" in words:
        return "back"
    if "move closer" in words:
        return "closer"
    if "another angle" in words:
        return "roll"
    if "in front of you" in words:
        return "stay"
    if "sweep slowly" in words or "too dark" in words:
        return "sweep"
    for way in WAYS:
        if way in words:
            return way
    raise ValueError(f"the walker does not understand {words!r}")


class Walker:
    """A pose is the view's middle in the scene's pixels, its roll, and the logarithm of its pixels' size."""

    def __init__(self, scene: Image.Image, rng: np.random.Generator) -> None:
        self.size = FRAME if scene.width >= scene.height else FRAME[::-1]
        self._scene = scene
        self._beyond = tuple(round(level) for level in ImageStat.Stat(scene).mean)
        self._rng = rng
        self._wide = math.log(max(scene.width / self.size[0], scene.height / self.size[1]))
        middle = np.array(scene.size) * (0.5 + rng.uniform(-AIM, AIM, 2))
        self._pose = np.array([*middle, 0.0, self._wide])
        self._shake = rng.normal(0, SHAKE)
        self._shown = self._before = self._shaken()
        self._heard: list[tuple[float, str]] = [(-REACTION_SECONDS, "stay")]
        self._goal = self._somewhere()

    def hear(self, words: str, seconds: float) -> None:
        self._heard.append((seconds, action_for(words)))

    def step(self, seconds: float) -> None:
        """On to the frame at that time."""
        heard_at, action = next(each for each in reversed(self._heard) if each[0] + REACTION_SECONDS < seconds)
        if action in ("back", "roll") and seconds - heard_at > REACTION_SECONDS + TRYING_SECONDS:
            action = "sweep"
        self._pose = self._pose + self._move_for(action) / RATE
        self._shake = SHAKE_MEMORY * self._shake + self._rng.normal(0, SHAKE * math.sqrt(1 - SHAKE_MEMORY**2))
        self._before, self._shown = self._shown, self._shaken()

    def frame(self) -> Image.Image:
        """Blurred by the camera's motion. What lies beyond the scene has its mean colour."""
        parts = np.linspace(0, EXPOSURE, EXPOSURE_STEPS)
        frame, *others = (self._view(self._shown + part * (self._before - self._shown)) for part in parts)
        for count, other in enumerate(others, 2):
            frame = Image.blend(frame, other, 1 / count)
        return frame

    def in_scene(self, x: float, y: float) -> tuple[float, float]:
        """Of a point given in shares of the latest frame."""
        across, down = self._matrix(self._shown) @ [x * self.size[0], y * self.size[1], 1]
        return float(across), float(down)

    def _move_for(self, action: str) -> Vector:
        """In one second."""
        if action in WAYS:
            return np.array([*(_turn(self._pose[2]) @ (TURN_SPEED * self._span() * WAYS[action])), 0, 0])
        if action == "sweep":
            return self._sweep()
        zoom = {"closer": -STEP_SPEED, "back": STEP_SPEED}.get(action, 0.0)
        return np.array([0, 0, ROLL_SPEED if action == "roll" else 0, zoom])

    def _sweep(self) -> Vector:
        """Towards one random view of the scene after another."""
        speeds = np.array([*(TURN_SPEED * self._span()), ROLL_SPEED, STEP_SPEED])
        if (np.abs(self._goal - self._pose) <= speeds / RATE).all():
            self._goal = self._somewhere()
        move: Vector = np.clip(RATE * (self._goal - self._pose), -speeds, speeds)
        return move

    def _somewhere(self) -> Vector:
        middle = np.array(self._scene.size) * self._rng.uniform(0.25, 0.75, 2)
        return np.array([*middle, 0.0, self._wide + math.log(self._rng.uniform(*SWEEP_SPAN))])

    def _span(self) -> Vector:
        """The view's width and height in the scene's pixels."""
        return np.array([math.exp(self._pose[3]) * side for side in self.size])

    def _shaken(self) -> Vector:
        shaken: Vector = self._pose + self._shake * [*self._span(), 1, 1]
        return shaken

    def _matrix(self, pose: Vector) -> Vector:
        turn = math.exp(pose[3]) * _turn(pose[2])
        return np.column_stack([turn, pose[:2] - turn @ self.size / 2])

    def _view(self, pose: Vector) -> Image.Image:
        matrix = self._matrix(pose).ravel().tolist()
        smooth = Image.Resampling.BILINEAR
        return self._scene.transform(self.size, Image.Transform.AFFINE, matrix, smooth, fillcolor=self._beyond)


def _turn(roll: float) -> Vector:
    return np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])
