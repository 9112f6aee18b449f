"""Spoils sound documents: by the byte, by the line, or by putting an odd value where a sound one was."""

import copy
import json
import random
import re
from collections.abc import Iterator
from typing import Any

_MARKS = (b"\0", b"\xff", b"\r", b"\n", b'"', b"'", b",", b";", b"\t", b"\\", b"/", b"..", b"#", b"[", b"{", b"=")
_BYTES = (*_MARKS, b"\xef\xbb\xbf", b"\xff\xfe", b"\xc2\xa0", b"\xe2\x80\xae", b"\x1b[2J", b"x" * 300, b"9" * 5000)
_NUMBERS = ("0", "-1", "1", "2", "0.5", "-0.0", "1e308", "1e999", "2147483648", "9223372036854775808", "9" * 5000)
_TEXTS = ('""', '" "', '"x"', '"../x"', '"/"', '"a\\u0000"', '"\\ud800"', '"\\n"', '"index.json"', f'"{"x" * 300}"')
_NESTS = tuple("[" * depth + "]" * depth for depth in (1, 2, 300, 900, 5000))
_VALUES = (*_NUMBERS, *_TEXTS, *_NESTS, "true", "{}", "[0]", '["x"]')
_JSON_VALUES = (*_VALUES, "null", "NaN")
_TOML_VALUES = (*_VALUES, "nan", "inf", "-inf", "1979-05-27", "{a = 1}")
_CELLS = (*_NUMBERS, "", "nan", "inf", "1,5", "1,000", ".", "..", "/", "a/b", "\0", '"', "x" * 300, "x" * 200_000)
_HOLE = "the value goes here"


def spoil_bytes(data: bytes, rng: random.Random) -> bytes:
    start = rng.randrange(len(data) + 1)
    lines = data.splitlines(keepends=True) or [b""]
    line = rng.randrange(len(lines))
    return rng.choice(
        [
            data[:start],
            data[:start] + rng.choice(_BYTES) + data[start:],
            data[:start] + rng.randbytes(1) + data[start + 1 :],
            data[:start] + data[start + rng.randint(1, 20) :],
            b"".join([*lines[:line], *lines[line + 1 :]]),
            b"".join([*lines[:line], rng.choice(lines), *lines[line:]]),
        ]
    )


def spoil_json(data: bytes, rng: random.Random) -> bytes:
    if rng.random() < 0.15:
        return spoil_bytes(data, rng)
    document = json.loads(data)
    slots = list(_slots(document))
    (parent, key), (other, other_key) = rng.choice(slots), rng.choice(slots)
    match rng.randrange(5):
        case 0:
            del parent[key]
        case 1:
            parent[key] = copy.deepcopy(other[other_key])
        case 2 if isinstance(parent, list):
            parent.insert(key, copy.deepcopy(parent[key]))
        case 2:
            parent["later"] = _HOLE
        case _:
            parent[key] = _HOLE
    return json.dumps(document).replace(f'"{_HOLE}"', rng.choice(_JSON_VALUES)).encode()


def _slots(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each container at any depth, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


def spoil_toml(data: bytes, rng: random.Random) -> bytes:
    return _spoil_part(data, rng, rb"(?m)(?<=[\w\"] = ).+$", _TOML_VALUES)


def spoil_table(data: bytes, rng: random.Random) -> bytes:
    return _spoil_part(data, rng, rb"[^,\n]+", _CELLS)


def _spoil_part(data: bytes, rng: random.Random, part: bytes, values: tuple[str, ...]) -> bytes:
    if rng.random() < 0.3:
        return spoil_bytes(spoil_bytes(data, rng), rng)
    found = list(re.finditer(part, data))
    start, end = rng.choice(found).span()
    value = rng.choice(found)[0] if rng.random() < 0.2 else rng.choice(values).encode()
    return data[:start] + value + data[end:]
