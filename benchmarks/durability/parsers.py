"""The parsers that are this project's own, each with sound samples and a use that a user would make of one."""

import math
import random
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from durability import mutating
from durability.writers import picture
from fewshot_mobile import FsmError
from fewshot_mobile.data.scene_sets import open_scene_set
from fewshot_mobile.data.sets import open_set
from fewshot_mobile.runtime.bundle.manifest_checks import parse_manifest
from fewshot_mobile.runtime.profile.editing import Profile

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures/format1"


@dataclass(frozen=True)
class Sample:
    sound: bytes
    spoil: Callable[[bytes, random.Random], bytes]
    use: Callable[[bytes], object]
    """It returns, or raises FsmError. Anything else is a fault."""


def indexes(folder: Path) -> Iterator[Sample]:
    with zipfile.ZipFile(ROOT / "tests/conformance/profiles/sound.fsm") as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    index = msgspec.json.decode(entries["index.json"])
    index |= {"model": {"name": "fast", "path": None}, "calibration": {"strictness": 0.6, "model": "fast"}}
    path = folder / "things.fsm"

    def use(text: bytes) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in (entries | {"index.json": text}).items():
                archive.writestr(name, data)
        profile = Profile.open(path)
        profile.read_state("b" * 64)
        assert 0 <= profile.index.strictness_for("fast") <= 1
        profile.save()
        try:
            again = Profile.open(path)
            again.verify()
        except FsmError as error:
            raise AssertionError(f"it was saved, and does not open: {error}") from None
        assert again.counts() == profile.counts()

    yield Sample(msgspec.json.encode(index), mutating.spoil_json, use)


def manifests(folder: Path) -> Iterator[Sample]:
    texts = [path.read_bytes() for path in sorted(FIXTURES.rglob("manifest.json"))]
    with zipfile.ZipFile(ROOT / "fewshot_mobile/pretrained/fast/template.zip") as archive:
        texts += [archive.read(name) for name in archive.namelist() if name.endswith("manifest.json")]
    for text in texts:
        yield Sample(text, mutating.spoil_json, lambda text: parse_manifest(text, folder / "manifest.json"))


def recipes(folder: Path) -> Iterator[Sample]:
    from fewshot_mobile.training.recipe import read_recipe  # It brings in torch.

    def use(text: bytes) -> None:
        (folder / "mine.toml").write_bytes(text)
        assert _is_finite(msgspec.to_builtins(read_recipe(str(folder / "mine.toml")))), "it took nan or inf"

    for path in sorted((ROOT / "fewshot_mobile/recipes").glob("*.toml")):
        yield Sample(path.read_bytes(), mutating.spoil_toml, use)


def _is_finite(value: object) -> bool:
    if isinstance(value, dict):
        return _is_finite(list(value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_finite, value))
    return not isinstance(value, float) or math.isfinite(value)


def tables(folder: Path) -> Iterator[Sample]:
    def sample(table: str, text: str, photos: str, read: Callable[[Path], object]) -> Sample:
        root = folder / table.partition(".")[0]
        for seed, name in enumerate(photos.split()):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            picture(seed).save(root / name)

        def use(data: bytes) -> None:
            (root / table).write_bytes(data)
            read(root)

        return Sample(text.encode(), mutating.spoil_table, use)

    def read_set(place: Path) -> object:
        return [photo.key() for each in open_set(place).classes for photo in each.photos]

    def read_labels(root: Path) -> object:
        return read_set(root / "labels.csv")

    yield sample("splits.csv", "class,split\ncan,train\ntins/tuna,test\n", "can/1.png tins/tuna/1.png", read_set)
    yield sample("labels.csv", "path,label,split\n1.png,can,train\n2.png,mug,val\n", "1.png 2.png", read_labels)
    yield sample("_classes.csv", "filename,can,mug\n1.png,1,0\n2.png,0,1\n", "1.png 2.png", read_set)
    yield sample("train.csv", "filename,label\n1.png,can\n2.png,mug\n", "images/1.png images/2.png", read_set)
    boxes = "file,object,x,y,w,h\n1.png,can,4,5,30,20\n1.png,can,40,8,10,10\n"
    yield sample("boxes.csv", boxes, "scenes/1.png teach/can/1.png", open_scene_set)


PARSERS = {"profile index": indexes, "manifest": manifests, "recipe": recipes, "table": tables}
