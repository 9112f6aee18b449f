"""The kinds of head, by the name that a manifest gives. Other packages may add to them."""

import inspect
from typing import TypeVar

from fewshot_mobile.runtime.bundle.manifest import Manifest
from fewshot_mobile.runtime.heads.class_means import DistanceHead, LinearHead
from fewshot_mobile.runtime.heads.focus import FocusHead
from fewshot_mobile.runtime.heads.graph import GraphHead
from fewshot_mobile.runtime.heads.protocol import Head, RunGraph
from fewshot_mobile.support.errors import FsmError

ENTRY_POINT_GROUP = "fewshot_mobile.heads"
HEADS: dict[str, type[Head]] = {head.kind: head for head in (GraphHead, FocusHead, LinearHead, DistanceHead)}

HeadClass = TypeVar("HeadClass", bound=type[Head])


def register_head(head: HeadClass) -> HeadClass:
    """Lets this process open bundles that require `head:<head.kind>`. May be used as a class decorator.

    A kind cannot be taken over, since a bundle must give the same answers wherever it opens.
    """
    if not isinstance(head, type) or not issubclass(head, Head):
        raise TypeError(f"{head!r} is not a subclass of fewshot_mobile.Head")
    if inspect.isabstract(head):
        raise TypeError(f"{head.__name__} lacks {', '.join(sorted(head.__abstractmethods__))}")
    if not isinstance(getattr(head, "kind", None), str):
        raise TypeError(f"{head.__name__} lacks a kind")
    holder = HEADS.setdefault(head.kind, head)
    if holder is not head:
        raise ValueError(f"the kind {head.kind!r} belongs to {holder.__module__}.{holder.__name__}; choose another")
    return head


def find_head(kind: str) -> type[Head] | None:
    """The head of this kind, whether registered or offered by an installed package."""
    if kind not in HEADS:
        _register_installed(kind)
    return HEADS.get(kind)


def head_of(manifest: Manifest, run: RunGraph) -> Head:
    """The head of a manifest that has been checked."""
    return HEADS[manifest.head.kind].from_manifest(manifest, run)


def _register_installed(kind: str) -> None:
    from importlib.metadata import entry_points  # It reads every installed package's metadata, which is slow.

    for entry in entry_points(group=ENTRY_POINT_GROUP, name=kind):
        try:
            head = register_head(entry.load())
            if head.kind != kind:
                raise ValueError(f"its kind is {head.kind!r}")
        except Exception as error:  # Another package's code may raise anything.
            raise FsmError(
                f"cannot load the head {kind!r} from {entry.value}: {error}; upgrade or remove that package"
            ) from error
