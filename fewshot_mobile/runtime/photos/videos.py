"""Reads a video's frames as a player shows them: a few sharp and varied ones, or a stream."""

import errno
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from fewshot_mobile.runtime.coaching import quality
from fewshot_mobile.runtime.photos import colour, file_kinds
from fewshot_mobile.runtime.photos.images import Decoded
from fewshot_mobile.runtime.photos.pixel_limit import check_pixels
from fewshot_mobile.support import limits
from fewshot_mobile.support.errors import FsmError

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

MAX_FRAMES = 12
_SECONDS_A_FRAME = 0.4
_CANDIDATES_A_FRAME = 4
_SHARP_ENOUGH = 0.7  # of the usual frame's sharpness
_LIVE_PHOTO_SECONDS = 4
_ON_TIME = 1e-3  # seconds; some containers round times to this
_AGREES = 0.1  # A stated length is trusted within this share of the frames' own.
_MOST_STRETCH = 8  # A pixel's stated shape past this is a mistake.
_MAX_DECODED = limits.VIDEO_SECONDS * 240  # bounds the work on a video that lies about its length


def is_video(path: Path) -> bool:
    return file_kinds.kind_of_file(path) in file_kinds.VIDEO_KINDS


def is_live_photo(path: Path) -> bool:
    """Whether a video that shares a photo's name is short enough to be that photo's moving part."""
    try:
        return _seconds(path, _LIVE_PHOTO_SECONDS) <= _LIVE_PHOTO_SECONDS
    except FsmError:
        return False


def read_frames(path: Path, at_least: int) -> list[Decoded]:
    """Up to MAX_FRAMES sRGB frames, sharpest first, whose short side is cut down to `at_least`.

    The video is divided into equal spans of time. Each offers its sharpest frame, which is kept unless it is
    much more blurred than the rest or repeats one already kept.
    """
    seconds = _checked_seconds(path)
    with _opened(path) as container:
        spans = min(MAX_FRAMES, max(1, math.ceil(seconds / _SECONDS_A_FRAME)))
        best: dict[int, tuple[quality.Look, Decoded]] = {}
        for step, time, frame in _candidates(container, seconds, spans * _CANDIDATES_A_FRAME):
            still = replace(_as_played(frame, container, at_least), seconds=round(time, 3))
            look, span = quality.measure(still.image), step // _CANDIDATES_A_FRAME
            if span not in best or look.merit > best[span][0].merit:
                best[span] = (look, still)
    usual = np.median([look.merit for look, _ in best.values()])
    kept: list[tuple[quality.Look, Decoded]] = []
    for look, still in best.values():
        if look.merit >= _SHARP_ENOUGH * usual and not look.repeated_in([other.thumbnail for other, _ in kept]).any():
            kept.append((look, still))
    return [still for _, still in sorted(kept, key=lambda each: -each[0].merit)]


def stream_frames(path: Path, at_least: int, rate: float) -> Iterator[tuple[float, Decoded]]:
    """About `rate` frames a second, each with its time, and read only when it is asked for."""
    _checked_seconds(path)
    with _opened(path) as container:
        last = -1
        for time, frame in _timed_frames(container):
            step = int((time + _ON_TIME) * rate)
            if step > last:
                last = step
                yield round(time, 3), _as_played(frame, container, at_least)


@contextmanager
def _opened(path: Path) -> Iterator["InputContainer"]:
    import av

    kind = file_kinds.kind_of_file(path)
    try:
        if not os.path.exists(path):  # noqa: PTH110  `Path.exists` raises for some names.
            raise FsmError("there is no such file")
        if kind not in file_kinds.VIDEO_KINDS:
            raise FsmError("it is not a MOV, MP4, WebM, MKV, AVI or MTS video")
        # With an open file and a named container, FFmpeg cannot be led to a playlist, another file or an address.
        with path.open("rb") as file, av.open(file, "r", kind, options={"protocol_whitelist": "none"}) as container:
            if not container.streams.video:
                raise FsmError("it holds no picture")
            if container.streams.video[0].codec_context is None:
                raise FsmError("its codec is unknown; convert it to H.264")
            yield container
    except FsmError as error:
        raise FsmError(f"cannot read {path}: {error}") from None
    except (av.FFmpegError, OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        is_the_disks = isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EIO, errno.EMFILE)
        if isinstance(error, av.FFmpegError) or not is_the_disks:
            reason = f"it is damaged or cut short ({reason})"
        raise FsmError(f"cannot read {path}: {reason}") from None


def _seconds(path: Path, most: float) -> float:
    """Its length, which is measured only as far as `most`. A header may misstate it, and a browser writes none."""
    with _opened(path) as container:
        stated = _stated_seconds(container)
        start, last, end = None, 0.0, 0.0
        for packet in container.demux(container.streams.video[0]):
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is None or packet.is_discard:  # Trimming on a phone keeps frames that are not shown.
                continue
            start = stamp if start is None else start
            last = max(last, float((stamp - start) * packet.time_base))
            end = max(end, float((stamp - start + (packet.duration or 0)) * packet.time_base))
            if last > most:
                return max(stated, end)
    if not stated:
        return last
    return stated if (1 - _AGREES) * last <= stated <= (1 + _AGREES) * end else end


def _stated_seconds(container: "InputContainer") -> float:
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / 1e6


def _checked_seconds(path: Path) -> float:
    seconds = _seconds(path, limits.VIDEO_SECONDS)
    if seconds > limits.VIDEO_SECONDS:
        raise FsmError(
            f"cannot read {path}: it lasts {seconds:.0f} seconds, past the limit of {limits.VIDEO_SECONDS}; trim it"
        )
    return seconds


def _candidates(container: "InputContainer", seconds: float, count: int) -> Iterator[tuple[int, float, "VideoFrame"]]:
    """The first frame of each of `count` equal steps of time. A long video gives key frames only, which is fast."""
    stream = container.streams.video[0]
    if sum(packet.is_keyframe for packet in container.demux(stream)) >= count:
        stream.codec_context.skip_frame = "NONKEY"
    container.seek(0)
    last = -1
    for time, frame in _timed_frames(container):
        step = min(int(time / max(seconds, 1e-3) * count), count - 1)
        if step > last:
            last = step
            yield step, time, frame


def _timed_frames(container: "InputContainer") -> Iterator[tuple[float, "VideoFrame"]]:
    """Each frame, with its seconds since the first."""
    stream = container.streams.video[0]
    decoder = stream.codec_context
    check_pixels((max(decoder.width, 1), max(decoder.height, 1)))
    decoder.options = {"max_pixels": str(limits.PHOTO_PIXELS)}
    decoder.thread_type = "AUTO"
    start = None
    for number, frame in enumerate(container.decode(stream)):
        time = number / float(stream.average_rate or 30) if frame.time is None else frame.time
        start = time if start is None else start
        if time - start > limits.VIDEO_SECONDS or number > _MAX_DECODED:
            raise FsmError(f"it lasts longer than the limit of {limits.VIDEO_SECONDS} seconds; trim it")
        yield time - start, frame
    if start is None:
        raise FsmError("it has no frames")


def _as_played(frame: "VideoFrame", container: "InputContainer", at_least: int) -> Decoded:
    """With square pixels, and turned or mirrored as the file asks."""
    from av.video.reformatter import VideoReformatter

    pixel_width = float(container.streams.video[0].sample_aspect_ratio or 1)
    if not 1 / _MOST_STRETCH <= pixel_width <= _MOST_STRETCH:
        pixel_width = 1
    size = (max(round(frame.width * pixel_width), 1), frame.height)
    scale = min(1, at_least / min(size))
    width, height = round(size[0] * scale), round(size[1] * scale)
    # PyAV's shared reformatter keeps threads, for which a process that is forked later would wait for ever.
    scaled = VideoReformatter().reformat(frame, width, height, "rgb24", interpolation="BICUBIC")
    image = Image.fromarray(scaled.to_ndarray())
    image = colour.from_code_points(image, frame.color_primaries, frame.color_trc)
    for change in _display_changes(frame):
        image = image.transpose(change)
        if change == Image.Transpose.TRANSPOSE:
            size = (size[1], size[0])
    return Decoded(image, size)


def _display_changes(frame: "VideoFrame") -> list[Image.Transpose]:
    """From the display matrix, since the angle that PyAV gives takes a mirror for a half turn."""
    from av.sidedata.sidedata import SideDataContainer

    # Not `frame.side_data`, whose reference cycle would hold each frame until the next garbage collection.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]  # PyAV's stub lacks it.
    if matrix is None:
        return []
    # A stored (x, y) is shown at (x * x_to_x + y * y_to_x, x * x_to_y + y * y_to_y).
    x_to_x, x_to_y, _, y_to_x, y_to_y = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    is_sideways = abs(x_to_y) > abs(x_to_x)
    across, down = (y_to_x, x_to_y) if is_sideways else (x_to_x, y_to_y)
    wanted = {
        Image.Transpose.TRANSPOSE: is_sideways,
        Image.Transpose.FLIP_LEFT_RIGHT: across < 0,
        Image.Transpose.FLIP_TOP_BOTTOM: down < 0,
    }
    return [change for change, is_wanted in wanted.items() if is_wanted]
