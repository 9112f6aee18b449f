"""A backbone's files: from where the user has put them, from the hub client's cache, or from the Hugging Face hub."""

import hashlib
import logging
from pathlib import Path

from huggingface_hub import hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HFValidationError, LocalEntryNotFoundError

from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.user_folders import cache_folder


def hub_file(repository: str, file: str, revision: str | None = None, sha256: str | None = None) -> Path:
    """The client shows a progress bar, and keeps a download only once it is whole."""
    try:
        cached = try_to_load_from_cache(repository, file, revision=revision)
    except HFValidationError as error:
        raise FsmError(f"the backbone {repository} is neither a folder nor a Hugging Face name") from error
    by_hand = cache_folder() / "backbones" / repository / file
    remedy = f"download {hf_hub_url(repository, file, revision=revision)} elsewhere, and save it as {by_hand}"
    if by_hand.is_file():
        if not _matches(by_hand, sha256):
            raise FsmError(f"{by_hand} is cut short or is another file; remove it, or {remedy}")
        return by_hand
    if isinstance(cached, str) and _matches(Path(cached), sha256):
        return Path(cached)

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        path = Path(hf_hub_download(repository, file, revision=revision, force_download=isinstance(cached, str)))
    except Exception as error:  # The hub's HTTP library, and so its errors, differ between versions.
        if isinstance(error, EntryNotFoundError) and not isinstance(error, LocalEntryNotFoundError):
            raise FsmError(f"the backbone {repository} has no {file}; choose one published as safetensors") from error
        if isinstance(error, OSError) and error.filename:  # The cache folder is at fault.
            raise
        raise FsmError(
            f"cannot download the backbone {repository} from the Hugging Face hub. "
            f"Check the name and the connection and try again, or {remedy}"
        ) from error
    if not _matches(path, sha256):
        raise FsmError(f"the backbone {repository} arrived with another SHA-256 than {sha256}; try again, or {remedy}")
    return path


def _matches(path: Path, sha256: str | None) -> bool:
    with path.open("rb") as file:
        return sha256 is None or hashlib.file_digest(file, "sha256").hexdigest() == sha256
