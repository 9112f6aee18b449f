"""Tells new photos from those that were taught, which would flatter, and from those that are counted already.

It goes by looks and not by hashes, since a phone's copy of a photo differs from this runtime's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.runtime.calibration.listing import LabelledFile
from fewshot_mobile.runtime.coaching import quality
from fewshot_mobile.runtime.photos import copies, intake
from fewshot_mobile.runtime.profile.archive import DamagedProfileError
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.runtime.results import Progress
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.prefetch import prefetched


@dataclass(frozen=True)
class LeftOut:
    taught: list[LabelledFile] = field(default_factory=list)
    repeated: list[LabelledFile] = field(default_factory=list)
    unreadable: dict[LabelledFile, FsmError] = field(default_factory=dict)


def sift(files: Sequence[LabelledFile], profile: Profile, progress: Progress) -> tuple[list[LabelledFile], LeftOut]:
    """The new files, and the others. A video is taught if any of its frames is."""
    taught = np.stack(list(_taught_thumbnails(profile, progress)))
    seen = np.empty((len(files), taught.shape[1]), np.float32)
    new: list[LabelledFile] = []
    left_out = LeftOut()
    for done, (file, looks) in enumerate(zip(files, prefetched(_looks, files), strict=True), 1):
        if isinstance(looks, FsmError):
            left_out.unreadable[file] = looks
        elif any(look.repeated_in(taught).any() for look in looks):
            left_out.taught.append(file)
        elif looks[0].repeated_in(seen[: len(new)]).any():
            left_out.repeated.append(file)
        else:
            seen[len(new)] = looks[0].thumbnail
            new.append(file)
        progress("Reading", done, len(files))
    return new, left_out


def _looks(file: LabelledFile) -> list[quality.Look] | FsmError:
    try:
        return [quality.measure(frame.image) for frame in intake.frames_of(file.path)]
    except FsmError as error:
        return error


def _taught_thumbnails(profile: Profile, progress: Progress) -> Iterator[NDArray[np.float32]]:
    with profile.reading():
        photos = profile.index.photos()
        for done, photo in enumerate(photos, 1):
            try:
                image = copies.decode(profile.read_photo(photo))
            except ValueError as error:
                raise DamagedProfileError(profile.path, f"{photo['file']} is not its photo: {error}") from None
            yield quality.measure(image).thumbnail
            progress("Reading the profile", done, len(photos))
