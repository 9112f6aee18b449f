"""What the Python runtime gives for each case of finding.json. README.md gives their form."""

import numpy as np
from PIL import Image, ImageDraw

from fewshot_mobile import Follower
from fewshot_mobile.runtime.finding import cutting
from fewshot_mobile.runtime.finding.candidates import HeatMap, candidates_in, places_to_look
from fewshot_mobile.runtime.finding.looks import Look, with_claims
from fewshot_mobile.runtime.finding.motion import CameraMotion
from fewshot_mobile.runtime.photos.levelling import levelled_pixels
from tests.finding import painted


def levelling(case):
    counts = [count for *_, count in case["colours"]]
    pixels = np.repeat(np.uint8([colour for *colour, _ in case["colours"]]), counts, 0)
    return {"levelled": levelled_pixels(pixels[None])[0, np.cumsum(counts) - 1].tolist()}


def tiles(case):
    return {
        "regions": [tile.region.tolist() for tile in cutting.tiles_of(Image.new("RGB", case["size"]), case["side"])]
    }


def squares(case):
    return {"square": cutting.square_round(np.float32(case["box"]), case["margin"]).astype(int).tolist()}


def crops(case):
    y, x, channel = np.indices((30, 40, 3))
    photo = Image.fromarray(((x * x + 7 * y + 3 * x * y + 80 * channel) % 256).astype(np.uint8))
    return {"crop": cutting.turned_crop(photo, np.float32(case["square"]), 8, case["degrees"]).ravel().tolist()}


def peaks(case):
    cells = np.float32(case["cells"])
    heat_map = HeatMap(cells[..., 0], cells[..., 1:])
    candidates = candidates_in(heat_map)
    places = places_to_look(candidates, 4 // case["turns"])
    return {
        "candidates": [[each.row, each.heat, *each.box.tolist()] for each in candidates],
        "places": [place.tolist() for place in places],
        "heats": [heat_map.heat_at(place).tolist() for place in places],
    }


def claims(case):
    looks = [Look(np.float32(each["odds"]), np.float32([each["box"]] * len(each["odds"]))) for each in case["looks"]]
    return {"claims": [look.claim if np.isfinite(look.claim) else None for look in with_claims(looks)]}


def motion(case):
    first, *later = (_picture(frame, case["size"]) for frame in case["frames"])
    camera = CameraMotion(first)
    return {"shifts": [camera.shift_to(frame)[:2].tolist() for frame in later]}


def streams(case):
    graphs = painted.Graphs()
    options = {name: case[name] for name in ("taught", "sought", "none", "strictness", "turns")}
    follower = Follower(painted.search(graphs=graphs, **options))
    found, calls = [], []
    for frame in case["frames"]:
        graphs.calls.clear()
        found.append([[each.name, each.match, *each.box] for each in follower.see(_picture(frame, case["size"]))])
        calls.append(graphs.calls["trunk"])
    return {"found": found, "calls": calls}


def _picture(frame, size):
    if frame is None:
        return Image.new("RGB", size)
    left, top = frame["camera"]
    y, x = np.indices(size[::-1])
    block = (x + left) // 4 + 1000 * ((y + top) // 4)
    image = Image.fromarray((90 + block**2 % 65521 % 80).astype(np.uint8)).convert("RGB")
    for paint, x, y, side in frame["squares"]:
        corners = (x - left, y - top, x - left + side - 1, y - top + side - 1)
        ImageDraw.Draw(image).rectangle(corners, painted.PAINTS[paint])
    return image


ANSWERS = {each.__name__: each for each in (levelling, tiles, squares, crops, peaks, claims, motion, streams)}


def answer(kind, case):
    """To four decimals."""
    return {name: _rounded(value) for name, value in ANSWERS[kind](case).items()}


def _rounded(value):
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return round(value, 4) if isinstance(value, float) else value
