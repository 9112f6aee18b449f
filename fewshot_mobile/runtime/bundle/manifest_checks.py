"""Reads a manifest without trusting it: its paths, how its graphs are wired, and what its head needs."""

from pathlib import Path

import msgspec

from fewshot_mobile.runtime.bundle import wiring
from fewshot_mobile.runtime.bundle.manifest import FORMAT, Manifest
from fewshot_mobile.runtime.finding import graphs as finder_graphs
from fewshot_mobile.runtime.heads.registry import find_head
from fewshot_mobile.runtime.naming import graphs as naming_graphs
from fewshot_mobile.support.documents import parse_document, stays_inside
from fewshot_mobile.support.errors import FsmError

REMEDY = "export or copy the bundle again"

_LARGEST_SETTING = 1e6


def parse_manifest(text: bytes, where: Path) -> Manifest:
    """Checks all that can be checked without the other files."""
    try:
        document = parse_document(text, "fsm-bundle", FORMAT, where)
        # Before the other fields, since a kind of head or adapter that is unknown here may have changed them.
        _check_needs(msgspec.convert(document.get("requires"), list[str]), where)
        manifest = msgspec.convert(document, Manifest)
        _check_paths(manifest)
        wiring.check_backbone(manifest)
        _check_head(manifest)
        finder_graphs.check(manifest)
        naming_graphs.check(manifest)
    except (ValueError, msgspec.ValidationError) as error:
        raise FsmError(f"{where} is damaged: {error}; {REMEDY}") from None
    return manifest


def _check_needs(needs: list[str], where: Path) -> None:
    lacking = [need for need in needs if not _is_met(need)]
    if not lacking:
        return
    remedy = "upgrade it"
    if any(need.startswith("head:") for need in lacking):
        remedy += ", or install the package that has that head"
    raise FsmError(f"{where} requires {', '.join(map(repr, lacking))}, which this version lacks; {remedy}")


def _is_met(need: str) -> bool:
    part, _, kind = need.partition(":")
    if part == "head":
        return find_head(kind) is not None
    return part == "adapter" and kind in wiring.ADAPTER_GRAPHS


def _check_paths(manifest: Manifest) -> None:
    used = [manifest.golden, *(graph.path for graph in manifest.graphs.values())]
    for path in [*manifest.files, *used]:
        if not stays_inside(path):
            raise ValueError(f"the path {path!r} leaves the bundle")
    for path in used:
        is_package = manifest.target == "coreml" and any(name.startswith(f"{path}/") for name in manifest.files)
        if path not in manifest.files and not is_package:
            raise ValueError(f"{path} is not among its files")


def _check_head(manifest: Manifest) -> None:
    kind, settings = manifest.head.kind, manifest.head.settings
    if f"head:{kind}" not in manifest.requires or not (head := find_head(kind)):
        raise ValueError(f"its head {kind!r} is not among what it requires")
    if missing := [name for name in head.setting_names if name not in settings]:
        raise ValueError(f"its head lacks the setting {missing[0]!r}")
    if wild := [name for name in head.setting_names if abs(settings[name]) > _LARGEST_SETTING]:
        raise ValueError(f"its head's setting {wild[0]!r} is {settings[wild[0]]}")
    head.check(manifest)
