"""Turns what a user calls a model into a bundle, exporting it once if need be."""

import os
from pathlib import Path

from fewshot_mobile._version import __version__
from fewshot_mobile.runtime.bundle.manifest import MANIFEST_NAME, Precision
from fewshot_mobile.runtime.bundle.shipped_models import CONFIG_NAME, DEFAULT_MODEL, WEIGHTS_NAME, shipped_models
from fewshot_mobile.runtime.templates.filling import find_template
from fewshot_mobile.runtime.templates.index import model_sha256
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.user_folders import cache_folder


def find_model(model: str | os.PathLike[str] | None) -> Path:
    """The folder of a shipped model, a model or a bundle. A shipped name wins: write ./fast for a folder so named."""
    shipped = shipped_models()
    if model is None:
        model = DEFAULT_MODEL
    if isinstance(model, str) and model in shipped:
        return shipped[model]
    folder = Path(model).expanduser()
    if (folder / MANIFEST_NAME).is_file() or all((folder / name).is_file() for name in (CONFIG_NAME, WEIGHTS_NAME)):
        return folder.resolve()
    problem = f"{model} is not a model or a bundle" if folder.exists() else f"there is no model {model}"
    raise FsmError(
        f"{problem}; give a shipped model ({', '.join(shipped)}), or a folder made by `fsm train` or `fsm export`"
    )


def resolve_bundle(
    model: str | os.PathLike[str] | None, precision: Precision = "float32", *, fine_tuning: bool = False
) -> Path:
    """The folder of a bundle for `model`. A bundle stands for itself, whatever its precision and graphs."""
    folder = find_model(model)
    if (folder / MANIFEST_NAME).is_file():
        return folder
    template = find_template(folder, "onnx", precision)
    digest = template.digest() if template else model_sha256(folder)
    form = f"{precision}-fine-tuning" if fine_tuning else precision
    bundle = cache_folder() / "bundles" / f"{digest[:16]}-{form}-{__version__}"
    if not (bundle / MANIFEST_NAME).is_file():
        from fewshot_mobile.runtime.bundle.exporting import export_once  # Most runs need none of its imports.

        export_once(template or folder, bundle, precision, fine_tuning)
    return bundle
