"""Writes finding.json, with the Python runtime's answers: `python -m tests.conformance.make_finding`."""

import json
import random
from pathlib import Path

from tests.conformance.finding_answers import answer
from tests.finding import painted

FILE = Path(__file__).with_name("finding.json")


def _levelling():
    cases = {
        "bright enough in one channel": [[189, 20, 20, 3], [10, 10, 10, 97]],
        "just too dim": [[188, 120, 60, 3], [100, 100, 100, 97]],
        "the brightest 2% do not count": [[255, 255, 255, 2], [90, 90, 90, 50], [31, 17, 5, 48]],
        "lamplight": [[100, 70, 40, 10], [51, 33, 17, 90]],
        "a tint past the limit": [[80, 30, 5, 50], [9, 9, 2, 50]],
        "a gain past the limit": [[20, 22, 25, 50], [3, 1, 0, 50]],
        "black": [[0, 0, 0, 4]],
    }
    return [{"why": why, "colours": colours} for why, colours in cases.items()]


def _tiles():
    sizes = [(640, 480), (720, 1280), (500, 500), (611, 500), (9000, 300), (1, 1)]
    cases = [{"why": f"{width} by {height}", "size": (width, height), "side": 224} for width, height in sizes]
    return [*cases, {"why": "a side whose overlap is not whole", "size": (400, 300), "side": 96}]


def _squares():
    cases = {
        "a tall box": ([10.2, 20.4, 50.9, 140.1], 1.2),
        "a half goes down to an even side": ([0, 0, 15, 15], 1.5),
        "a half goes up to an even side": ([0, 0, 13, 13], 1.5),
        "halves in the corner go to even places": ([10, 21, 31, 42], 2),
        "and so do those below zero": ([0, 1, 21, 22], 2),
        "a tiny box": ([100, 100, 101, 102], 1.15),
        "an empty box": ([40, 30, 40, 30], 1.2),
    }
    return [{"why": why, "box": box, "margin": margin} for why, (box, margin) in cases.items()]


def _crops():
    cases = {
        "inside": ([5, 4, 25, 24], 0),
        "enlarged": ([9, 9, 14, 14], 0),
        "past two edges, by half a pixel of the crop": ([-1, 17, 15, 33], 0),
        "past every edge": ([-10, -15, 50, 45], 0),
        "outside": ([50, 0, 62, 12], 0),
        "turned": ([12, 7, 28, 23], 30),
        "turned at an edge": ([25, 0, 42, 17], 67.5),
    }
    return [{"why": why, "square": square, "degrees": degrees} for why, (square, degrees) in cases.items()]


def _peaks():
    draw = random.Random(0)

    def apart(row, heats):
        return [[heat, 30 * at, 30 * row, 30 * at + 20, 30 * row + 20] for at, heat in enumerate(heats)]

    def crowded():
        left, top = draw.randrange(90), draw.randrange(90)
        return [draw.randrange(-28, 16) / 4, left, top, left + draw.randrange(25, 60), top + draw.randrange(25, 60)]

    votes = [[2, 10, 10, 50, 50], [1, 14, 12, 56, 50], [-4.5, 10, 14, 50, 54], [0, 25, 25, 35, 35], [0, 70, 10, 99, 50]]
    cases = {
        "warm neighbours vote, and a part is no peak": [votes],
        "a cold object keeps its best, and gets no look": [apart(0, [-9, -6, -7]), apart(1, [-4, -4.25, -8])],
        "two objects at one place share a look": [apart(0, [3, -2]), apart(0, [-1, 0.5])],
        "weak runners-up are limited, and so are their looks": [apart(row, [-1] * 12) for row in range(2)],
        "strong ones get up to twelve copies and 48 looks": [apart(row, [2] * 13) for row in range(5)],
        "a crowd": [[crowded() for _ in range(24)] for _ in range(3)],
    }
    at_four_turns = {
        "at four turns, weak candidates get two looks": [apart(0, [-1] * 5)],
        "at four turns, each strong one gets a look, and no weak one follows": [apart(0, [3, 2, 1.5, 1, 0.5, 0])],
    }
    by_turns = {1: cases, 4: at_four_turns}
    return [
        {"why": why, "cells": cells, "turns": turns} for turns in by_turns for why, cells in by_turns[turns].items()
    ]


def _claims():
    whole, part, beside = [0, 0, 100, 100], [10, 10, 40, 40], [90, 10, 120, 40]
    cases = {
        "a sure whole claims its part": [([4, -3], whole), ([1, 2.5], part)],
        "its support is limited": [([9, -3], whole), ([-6, 2], part)],
        "the highest claim counts": [([4, 0, 0], whole), ([0, 0, 3], whole), ([-2, 2, 1.5], part)],
        "a thing beside it is not claimed": [([4, -3], whole), ([1, 2.5], beside)],
        "a doubtful whole claims nothing": [([0.75, -3], whole), ([-1, 0], part)],
        "nor does one with the same leader": [([4, -3], whole), ([2, 1], part)],
    }
    return [{"why": why, "looks": [{"odds": odds, "box": box} for odds, box in each]} for why, each in cases.items()]


def _frame(*squares, camera=(0, 0)):
    return {"camera": camera, "squares": squares}


def _motion():
    cases = {
        "still, and then each way": [(100, 100), (100, 100), (124, 100), (100, 118), (60, 70)],
        "a black frame is bridged": [(100, 100), None, (140, 88)],
        "two are not": [(100, 100), None, None, (140, 88), (152, 88)],
    }
    return [
        {"why": why, "size": (384, 288), "frames": [camera and _frame(camera=camera) for camera in cameras]}
        for why, cameras in cases.items()
    ]


def _stream(why, frames, **options):
    usual = {"taught": ["red", "green", "blue"], "sought": None, "none": [], "strictness": 0.5, "turns": 1}
    return {"why": why, "size": (384, 288), **usual, **options, "frames": frames}


def _rolling(why, sides, top):
    """A view, and then its sides and its top turned by so many radians. The wall cannot roll, so it is covered."""
    draw = random.Random(0)
    places = [(x + draw.randrange(20), y + draw.randrange(20)) for x in range(10, 360, 80) for y in (14, 120, 226)]

    def frame(down, across):
        marks = [
            ("cyan", round(x - across * (y - 132) * 4 / 3), round(y + down * (x - 180) * 3 / 4), 24) for x, y in places
        ]
        return _frame(("yellow", 0, 0, 384), *marks, ("red", 168, 120, 48))

    return _stream(why, [frame(0, 0), frame(sides, top)], sought=["red"])


def _streams():
    red, blue, green = ("red", 31, 43, 50), ("blue", 293, 197, 56), ("green", 171, 223, 44)
    crimson = ("crimson", 205, 61, 52)
    shakes = [(12, 9), (20, 6), (8, 15), (16, 18), (0, 12), (12, 0), (24, 9)]
    crowd = [(paint, x, y, 41) for paint, y in (("red", 19), ("blue", 113)) for x in (11, 103, 199, 307)]
    return [
        _stream("two things, and one is taken away", [_frame(red, blue)] * 2 + [_frame(blue)] * 3),
        _stream("only the sought are listed", [_frame(red, blue, green)] * 2, sought=["blue"]),
        _stream("look-alikes compete", [_frame(red, crimson)] * 2, taught=["crimson", "red"], strictness=0.01),
        _stream("none of these competes", [_frame(red, crimson)] * 2, none=["crimson"]),
        _stream("a thing enters", [_frame()] + [_frame(green)] * 5),
        _stream("a black frame drops nothing", [_frame(red), None, _frame(red), _frame(red)]),
        _stream("a thing moves", [_frame(("red", 31 + 9 * at, 43 + 4 * at, 50), blue) for at in range(6)]),
        _stream("a thing jumps", [_frame(red)] * 2 + [_frame(("red", 101, 57, 50))] * 3),
        _stream(
            "a thing grows", [_frame(("red", 150 - side // 2, 140 - side // 2, side)) for side in range(50, 200, 25)]
        ),
        _stream("the camera pans past it", [_frame(blue, camera=(left, 0)) for left in range(0, 420, 60)]),
        _stream("a crowd still lets a thing enter", [_frame(*crowd)] + [_frame(*crowd, green)] * 8),
        _stream("a steady view rests, but for a look now and then", [_frame(red)] * 35 + [_frame(red, green)] * 5),
        _stream("a shaking hand rests, but for every fifth frame", [_frame(red, camera=each) for each in shakes * 3]),
        _stream(
            "a thing that enters wakes a shaking hand",
            [_frame(red, camera=each) for each in shakes] + [_frame(red, green, camera=each) for each in shakes * 2],
        ),
        _rolling("a hand that rolls one way rests", 0.09, 0.09),
        _rolling("a hand that rolls the other way rests", -0.09, -0.09),
        _rolling("things that move as far, but by no roll, wake it", 0.09, -0.09),
        _stream("a slow pan scans what it brings in", [_frame(blue, camera=(4 * at, 0)) for at in range(18)]),
        _stream(
            "with all that is sought in view, less is scanned",
            [_frame(("red", 31 + 14 * at, 43 + 9 * at, 50), blue) for at in range(8)],
            sought=["red"],
        ),
        _stream("a look at four turns has a picture of its own", [_frame(red, blue)] * 3, turns=4),
    ]


def _graph(name, inputs, outputs):
    def specs(shapes):
        return [{"name": key, "dtype": "float32", "shape": shape} for key, shape in shapes.items()]

    return {"at": ["graphs", name], "to": {"path": f"{name}.onnx", "inputs": specs(inputs), "outputs": specs(outputs)}}


def _manifests():
    """The changes that give the fixture's manifest a finder, and then the cases."""
    trunk, vectors = {"maps": [1, 16, 12, 12], "detail": [1, 6, 6, 125]}, {"vectors": [1, 36, 8]}
    described = vectors | {"subject": [1, 4], "subject_view": [1, 8], "quarters": [4, 8], "portrait": [1, 20]}
    block = vectors | {"views": [32, 8], "shares": [2, 32]}
    heat, odds = {"heat": [2, 36], "boxes": [2, 36, 4]}, {"odds": [4, 2], "boxes": [4, 2, 4]}
    graphs = [
        _graph("finder_cells", trunk, described),
        _graph("finder_locate", block, heat),
        _graph("finder_verify", block, odds),
    ]
    files = [{"at": ["files", each["to"]["path"]], "to": {"sha256": "0" * 64, "bytes": 1}} for each in graphs]
    finder = [{"at": ["finder"], "to": {"settings": painted.MANIFEST.finder.settings}}, *graphs, *files]

    def setting(name, value):
        return [{"at": ["finder", "settings", name], "to": value}]

    few_views = vectors | {"views": [3, 8], "shares": [2, 3]}
    accepted = {
        "a whole finder": [],
        "four turns": setting("turns", 4),
        "a setting of a later version": setting("later", 1e9),
        "a finder's graphs with no finder are passed over": [
            {"at": ["finder"], "to": None},
            {"at": ["graphs", "finder_cells"]},
        ],
    }
    refused = {
        "two turns": setting("turns", 2),
        "a setting at the limit": setting("bias", -1000),
        "a missing setting": [{"at": ["finder", "settings", "rivalry"]}],
        "a missing graph": [{"at": ["graphs", "finder_verify"]}],
        "a graph with no hash": [{"at": ["files", "finder_locate.onnx"]}],
        "cells of another trunk": [_graph("finder_cells", {"maps": [1, 17, 12, 12]}, described)],
        "quarters of another size": [_graph("finder_cells", trunk, described | {"quarters": [4, 9]})],
        "no portrait": [_graph("finder_cells", trunk, {key: described[key] for key in described if key != "portrait"})],
        "a scan that takes no views": [_graph("finder_locate", vectors | {"shares": [2, 32]}, heat)],
        "a scan with too few boxes": [_graph("finder_locate", block, heat | {"boxes": [2, 35, 4]})],
        "a closer look with another block": [_graph("finder_verify", block | {"shares": [3, 32]}, odds)],
        "a closer look at three crops": [_graph("finder_verify", block, odds | {"odds": [3, 2]})],
        "no room for one crop's views": [
            _graph("finder_locate", few_views, heat),
            _graph("finder_verify", few_views, odds),
        ],
    }
    cases = [{"why": why, "accepted": why in accepted, "changes": each} for why, each in (accepted | refused).items()]
    return {"finder": finder, "manifests": cases}


def main():
    given = (_levelling, _tiles, _squares, _crops, _peaks, _claims, _motion, _streams)
    lists = {each.__name__[1:]: each() for each in given}
    lists = {kind: [case | answer(kind, case) for case in cases] for kind, cases in lists.items()}
    lists["paints"] = [{"name": name, "colour": colour} for name, colour in painted.PAINTS.items()]
    lines = {
        kind: ",\n".join(f"    {json.dumps(case)}" for case in cases) for kind, cases in (lists | _manifests()).items()
    }
    FILE.write_text("{\n" + ",\n".join(f'  "{kind}": [\n{text}\n  ]' for kind, text in lines.items()) + "\n}\n")


if __name__ == "__main__":
    main()
