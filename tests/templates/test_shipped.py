"""The shipped templates. Where one is out of date, `python scripts/templates.py` makes it again."""

import json
import zipfile

import numpy as np
import pytest
from safetensors.numpy import load_file

from fewshot_mobile.runtime.bundle.hub_files import hub_file
from fewshot_mobile.runtime.bundle.opening import read_manifest
from fewshot_mobile.runtime.bundle.shipped_models import shipped_models
from fewshot_mobile.runtime.templates.filling import find_template
from fewshot_mobile.runtime.templates.index import BACKBONE_FILE, TEMPLATE_NAME
from fsm_export.checks.verify import verify_bundle
from tests.export.optional import coremltools_or_skip

FORMS = [("onnx", "float32"), ("onnx", "float16"), ("coreml", "float32"), ("coreml", "float16")]
KINDS = [(name, form) for name in sorted(shipped_models()) for form in FORMS] + [("fast", ("onnx", "compact"))]
every_form = pytest.mark.parametrize(
    ("shipped", "form"),
    [pytest.param(shipped_models()[name], form, id="-".join([name, *form])) for name, form in KINDS],
)


def manifest_of(folder):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    return manifest | {"files": sorted(manifest["files"])}


def assert_close(ours, theirs, limit, name):
    """The limit leaves room for the last bits, which differ between processors."""
    ours, theirs = (np.nan_to_num(each.astype(float), posinf=0, neginf=0) for each in (ours, theirs))
    assert ours.shape == theirs.shape, name
    assert np.linalg.norm(ours - theirs) <= limit * max(np.linalg.norm(theirs), 1), name


def operations_of(path):
    if path.suffix == ".onnx":
        import onnx

        return list(onnx.load(path).graph.node)
    spec = coremltools_or_skip().utils.load_spec(str(path / "Data/com.apple.CoreML/model.mlmodel"))
    (block,) = spec.mlProgram.functions["main"].block_specializations.values()
    return [(operation.type, [output.type for output in operation.outputs]) for operation in block.operations]


@every_form
def test_each_form_was_made_from_the_shipped_weights(shipped, form):
    assert find_template(shipped, *form)


@pytest.mark.slow
@every_form
def test_a_filled_template_is_what_the_exporter_makes(shipped, form, tmp_path):
    coremltools_or_skip()
    from fewshot_mobile.models.store import load_model
    from fsm_export.bundle import write_bundle
    from fsm_export.templates.cutting import stored_tensors
    from fsm_export.templates.packing import toolchain

    template = find_template(shipped, *form)
    filled, exported = folders = tmp_path / "filled", tmp_path / "exported"
    template.fill(filled, fine_tuning=True)
    exported.mkdir()
    write_bundle(load_model(shipped), *form, exported, fine_tuning=True)

    manifest = manifest_of(filled)
    assert manifest == manifest_of(exported)
    ours, theirs = (load_file(folder / manifest["golden"]) for folder in folders)
    assert ours.keys() == theirs.keys()
    for name in ours:
        assert_close(ours[name], theirs[name], 0.01, name)
    assert [str(check) for check in verify_bundle(filled) if not check.passed] == []

    if template.index.toolchain == toolchain():  # Another version may lay out the same graph in another way.
        for graph in manifest["graphs"].values():
            assert operations_of(filled / graph["path"]) == operations_of(exported / graph["path"]), graph["path"]
        for name in manifest["files"]:
            stored = [stored_tensors(name, (folder / name).read_bytes()) for folder in folders]
            for one, other in zip(*stored, strict=True):
                assert_close(one.values, other.values, 1e-3, name)


@pytest.mark.slow
@every_form
def test_a_bundle_without_fine_tuning_holds_nothing_of_it(shipped, form, tmp_path):
    find_template(shipped, *form).fill(tmp_path, fine_tuning=False)
    manifest = read_manifest(tmp_path)
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"manifest.json", *manifest.files}
    names = [*files, *manifest.graphs, *load_file(tmp_path / manifest.golden)]
    assert [name for name in names if name.startswith(("film_gradient", "tuning."))] == []


@pytest.mark.slow
def test_a_template_holds_none_of_the_backbones_weights(shipped):
    source = find_template(shipped, "onnx", "float32").index.backbone
    backbone = hub_file(source.repository, BACKBONE_FILE, source.revision, source.sha256)
    with zipfile.ZipFile(shipped / TEMPLATE_NAME) as archive:
        graphs = [entry for entry in archive.infolist() if entry.filename.endswith((".onnx", ".bin", ".mlmodel"))]
        stored = b"".join(map(archive.read, graphs))
    for name, tensor in load_file(backbone).items():
        if tensor.size < 16 or not tensor.any():  # DINOv2's mask token is all zeros, as any padding is.
            continue
        for kind in (np.float32, np.float16):
            assert tensor.flat[:16].astype(kind).tobytes() not in stored, name
    # Nor is there room for them folded or transposed.
    assert sum(entry.compress_size for entry in graphs) < 0.025 * backbone.stat().st_size
