"""One source of Meta-Dataset: `dataset_spec.json`, and a TFRecord file for each class."""

from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import msgspec
from msgspec import Struct

from fewshot_mobile.data.imageset import SPLIT_NAMES, ImageClass, ImageSet, Split
from fewshot_mobile.data.layouts.tfrecords import RecordPhotos
from fewshot_mobile.data.listing import Listing
from fewshot_mobile.support.errors import FsmError

SPEC_FILE = "dataset_spec.json"
MOST_CLASSES = 1_000_000
_SPLITS = ("TRAIN", "VALID", "TEST")  # Class numbers run through them in this order.

Members = list[tuple[Split, str]]
"""The split and group of each class, by its number."""


class _Spec(Struct, tag_field="__class__", kw_only=True):
    class_names: dict[int, str] = {}


class _Flat(_Spec, tag="DatasetSpecification"):
    classes_per_split: dict[str, int]


class _TwoLevels(_Spec, tag="BiLevelDatasetSpecification"):
    superclasses_per_split: dict[str, int]
    classes_per_superclass: dict[int, int]


class _Node(Struct):
    wn_id: str
    children_ids: list[str]


class _Hierarchy(_Spec, tag="HierarchicalDatasetSpecification"):
    split_subgraphs: dict[str, list[_Node]]


def read_meta_dataset(root: Path, listing: Listing) -> ImageSet | None:
    """The spec's `path` is where the records were first written, so it is not used."""
    if not (root / SPEC_FILE).is_file():
        return None
    try:
        spec = msgspec.json.decode((root / SPEC_FILE).read_bytes(), type=_Flat | _TwoLevels | _Hierarchy)
        members, subtrees = _from_hierarchy(spec) if isinstance(spec, _Hierarchy) else (_from_counts(spec), ())
    except (ValueError, msgspec.DecodeError, KeyError, CycleError, RecursionError) as error:
        raise FsmError(f"{root / SPEC_FILE} does not describe a Meta-Dataset source: {error!r}") from None
    classes = []
    for number, (split, group) in enumerate(members):
        photos = RecordPhotos(root / f"{number}.tfrecords", listing)
        classes.append(ImageClass(spec.class_names.get(number, str(number)), (photos,), split, group))
    return ImageSet(root.name, tuple(classes), "Meta-Dataset", subtrees, from_imagenet=isinstance(spec, _Hierarchy))


def _from_counts(spec: _Flat | _TwoLevels) -> Members:
    counts = spec.classes_per_split if isinstance(spec, _Flat) else spec.superclasses_per_split
    inner = [] if isinstance(spec, _Flat) else spec.classes_per_superclass.values()
    if sum(map(abs, [*counts.values(), *inner])) > MOST_CLASSES:
        raise ValueError(f"it has over {MOST_CLASSES:,} classes")
    splits = [SPLIT_NAMES[split.lower()] for split in _SPLITS for _ in range(counts.get(split, 0))]
    if isinstance(spec, _Flat):
        return [(split, "") for split in splits]
    return [
        (split, str(group)) for group, split in enumerate(splits) for _ in range(spec.classes_per_superclass[group])
    ]


def _from_hierarchy(spec: _Hierarchy) -> tuple[Members, tuple[frozenset[str], ...]]:
    splits: dict[str, Split] = {}
    subtrees: list[frozenset[str]] = []
    for split in _SPLITS:
        children = {node.wn_id: node.children_ids for node in spec.split_subgraphs.get(split, [])}
        leaves: dict[str, frozenset[str]] = {}
        for node in TopologicalSorter(children).static_order():
            leaves[node] = frozenset().union(*(leaves[child] for child in children[node])) or frozenset([node])
        splits |= {node: SPLIT_NAMES[split.lower()] for node in children if not children[node]}
        subtrees += [leaves[node] for node in sorted(children) if children[node]]
    return [(splits[spec.class_names[number]], "") for number in range(len(spec.class_names))], tuple(subtrees)
