"""Generated photos: a coloured shape, a little different each time, on a grainy background."""

import io

import numpy as np
from PIL import Image, ImageDraw

from fewshot_mobile.runtime.photos import copies

COLOURS = [(220, 30, 30), (30, 190, 50), (40, 60, 230), (240, 220, 30), (210, 40, 220), (30, 215, 225)]
# What a camera does to an upright picture before it writes each orientation tag.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.transpose(1, 0, 2),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).transpose(1, 0, 2),
    8: lambda pixels: np.rot90(pixels, -1),
}


def picture(kind, seed=0, size=(96, 72)):
    """A photo of object number `kind`, or with None of an empty background."""
    rng = np.random.default_rng([seed, 0 if kind is None else kind + 1])
    coarse = rng.normal(rng.uniform(100, 160), 14, (9, 12, 1)) + rng.normal(0, 4, (9, 12, 3))
    image = Image.fromarray(coarse.clip(0, 255).astype(np.uint8)).resize(size, Image.Resampling.NEAREST)
    if kind is not None:
        colour = COLOURS[kind] if kind < len(COLOURS) else tuple(np.random.default_rng(kind).integers(0, 256, 3))
        circle = (*(rng.uniform(0.35, 0.65, 2) * size), rng.uniform(0.28, 0.36) * min(size))
        ImageDraw.Draw(image).regular_polygon(circle, 3 + kind % 4, rng.uniform(0, 360), fill=colour)
    return image


def pictures(kind, count, start=0):
    return [picture(kind, seed) for seed in range(start, start + count)]


def encoded(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def turned(image, orientation, form, **options):
    exif = Image.Exif()
    exif[274] = orientation
    return encoded(Image.fromarray(STORED[orientation](np.asarray(image))), form, exif=exif, **options)


def write_folder(folder, names, count=3):
    """One subfolder for each name, as `fsm teach` takes them."""
    for kind, name in enumerate(names):
        (folder / name).mkdir(parents=True)
        for number, image in enumerate(pictures(kind, count)):
            image.save(folder / name / f"{number}.png")
    return folder


def add_pictures(profile, name, images, recording=None):
    """Adds photos to a Profile with no model."""
    profile.add(name, [profile.hold(copies.encode(image), image.size, recording) for image in images])


def difference(first, second):
    """The mean difference between two pictures, in levels of 255."""
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def write_video(path, frames, rate=10, rotation=0, form="mp4", codec="mpeg4", mirrored=False, pixel_width=None):
    """`rotation` is what a player must turn the frames by, anticlockwise, as a phone records it.

    It must then swap left and right if they are `mirrored`.
    """
    import av

    with av.open(str(path), "w", form) as container:
        stream = container.add_stream(codec, rate, bit_rate=4_000_000)
        stream.codec_context.width, stream.codec_context.height = frames[0].size
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        if pixel_width:
            stream.codec_context.sample_aspect_ratio = pixel_width
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    return path
