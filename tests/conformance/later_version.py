"""A bundle and a profile as a later version may write them, for the web and Swift libraries to open."""

import hashlib
import json
import shutil
import zipfile

import numpy as np
import safetensors.numpy

# With types that the first release's files do not hold.
_TENSORS = {"boxes": np.float32([[0, 0, 1, 1]]), "heat": np.float16([1, 2]), "rows": np.int64([0])}


def write_later_bundle(bundle, out):
    """The bundle with a further graph, file, key and golden tensors. Whoever loads that graph fails."""
    shutil.copytree(bundle, out)
    manifest = json.loads((out / "manifest.json").read_bytes())
    golden = out / manifest["golden"]
    golden.write_bytes(_with_tensors(golden.read_bytes()))
    for name in ("later_locate.onnx", "later_table.bin"):
        (out / name).write_bytes(b"not a graph")
    for name in (golden.name, "later_locate.onnx", "later_table.bin"):
        data = (out / name).read_bytes()
        manifest["files"][name] = {"sha256": _sha256(data), "bytes": len(data)}
    manifest["graphs"]["later_locate"] = {
        "path": "later_locate.onnx",
        "inputs": [{"name": "frame", "dtype": "uint8", "shape": [1, 480, 640, 3]}],
        "outputs": [{"name": "heat", "dtype": "float32", "shape": [8, 30, 40]}],
    }
    manifest["later"] = {"sizes": [[640, 480]], "settings": {"peak": 0.5}}
    (out / "manifest.json").write_text(json.dumps(manifest))


def write_later_profile(profile, later_bundle, out):
    """The profile with further tensors in its state, which is tagged as the later bundle's."""
    with zipfile.ZipFile(profile) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(entries["index.json"])
    state = index["state"]
    entries[state["file"]] = _with_tensors(entries[state["file"]])
    state["sha256"] = _sha256(entries[state["file"]])
    state["bundle"] = _sha256((later_bundle / "manifest.json").read_bytes())
    entries["index.json"] = json.dumps(index)
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)


def _with_tensors(file):
    more = {f"later.{name}": value for name, value in _TENSORS.items()}
    return safetensors.numpy.save(safetensors.numpy.load(file) | more)


def _sha256(data):
    return hashlib.sha256(data).hexdigest()
