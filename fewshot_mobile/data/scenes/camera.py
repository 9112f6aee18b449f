"""What light and a phone's camera do to a scene."""

import io
import math
import random

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

_BAD_LIGHT = 0.18
"""The share of photos, careful ones too, that are far too dark, too bright or tinted."""
_SPREAD_IN_BAD_LIGHT = 1.7
_WEAK_LIGHT = 0.1
"""The share of photos in passing that are taken by one weak lamp, warm or cold."""


def photographed(scene: Image.Image, harshness: float, rng: random.Random) -> Image.Image:
    """`harshness` runs from 0, a careful photo, to 1, one taken in passing."""
    in_weak_light = rng.random() < _WEAK_LIGHT * harshness
    scene = by_weak_lamp(scene, rng) if in_weak_light else _lit(scene, harshness, rng)
    if rng.random() < 0.2 * harshness:
        scene = shaken(scene, rng.uniform(2, 12), rng)
    elif rng.random() < 0.25 + 0.2 * harshness:
        scene = scene.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.7 + 0.9 * harshness)))
    elif rng.random() < 0.3:
        scene = ImageEnhance.Sharpness(scene).enhance(rng.uniform(1.5, 3))
    if in_weak_light or rng.random() < 0.4 * harshness:
        scene = grainy(scene, rng)
    if rng.random() < 0.5:
        file = io.BytesIO()
        scene.save(file, "JPEG", quality=rng.randint(45, 95))
        scene = Image.open(file).convert("RGB")
    return scene


def shaded(view: Image.Image, rng: random.Random) -> Image.Image:
    """An RGBA view under a light of its own: brighter on one side, and perhaps with a highlight."""
    pixels = np.array(view, np.float32)
    down = np.linspace(-0.5, 0.5, view.height, dtype=np.float32)[:, None]
    across = np.linspace(-0.5, 0.5, view.width, dtype=np.float32)
    light = np.exp(rng.gauss(0, 0.18) + rng.gauss(0, 0.4) * down + rng.gauss(0, 0.4) * across)
    colours = pixels[..., :3] * light[..., None]
    if rng.random() < 0.4:
        gaps = ((down - rng.uniform(-0.4, 0.4)) / rng.uniform(0.05, 0.5)) ** 2
        gaps = gaps + ((across - rng.uniform(-0.4, 0.4)) / rng.uniform(0.05, 0.5)) ** 2
        colours += (255 - colours) * (rng.uniform(0.1, 0.7) * np.exp(-gaps))[..., None]
    pixels[..., :3] = colours
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _lit(scene: Image.Image, harshness: float, rng: random.Random) -> Image.Image:
    spread = _SPREAD_IN_BAD_LIGHT if rng.random() < _BAD_LIGHT else 0.5 + 0.5 * harshness
    warmth = spread * rng.gauss(0.04, 0.16)
    green = spread * rng.gauss(0, 0.05)
    exposure = spread * rng.gauss(-0.1, 0.27)
    gamma = math.exp(spread * rng.gauss(0, 0.2))
    haze = abs(spread * rng.gauss(0, 0.06))
    gains = np.exp(exposure + np.array([[0.6 * warmth], [green], [-1.4 * warmth]]))
    curves = haze + (1 - haze) * gains * np.linspace(0, 1, 256) ** gamma
    scene = ImageEnhance.Color(scene).enhance(math.exp(spread * rng.gauss(-0.08, 0.25)))
    return scene.point((255 * curves.clip(0, 1)).round().astype(int).ravel().tolist())


def by_weak_lamp(scene: Image.Image, rng: random.Random) -> Image.Image:
    warmth = rng.uniform(-0.2, 0.4)
    gains = rng.uniform(0.2, 0.7) * np.exp([[0.6 * warmth], [rng.gauss(0, 0.04)], [-1.4 * warmth]])
    return scene.point((gains * np.arange(256)).clip(0, 255).round().astype(int).ravel().tolist())


def grainy(scene: Image.Image, rng: random.Random) -> Image.Image:
    grain = np.random.default_rng(rng.getrandbits(32)).standard_normal((*scene.size[::-1], 3), np.float32)
    return Image.fromarray((np.asarray(scene) + rng.uniform(1, 6) * grain).clip(0, 255).astype(np.uint8))


def shaken(scene: Image.Image, length: float, rng: random.Random) -> Image.Image:
    """The camera moves by `length` pixels."""
    angle = rng.uniform(0, math.pi)
    steps = 8
    blurred = scene
    for step in range(1, steps):
        reach = length * (step / (steps - 1) - 0.5)
        shift = (round(reach * math.cos(angle)), round(reach * math.sin(angle)))
        moved = scene.copy()
        moved.paste(scene, shift)
        blurred = Image.blend(blurred, moved, 1 / (step + 1))
    return blurred
