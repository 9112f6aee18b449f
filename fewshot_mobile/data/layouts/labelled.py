"""Sets that a table describes: a CSV of path and label, and miniImageNet's two dialects."""

from pathlib import Path

from fewshot_mobile.data.imageset import ImageClass, ImageSet, Split
from fewshot_mobile.data.layouts.class_folders import assign
from fewshot_mobile.data.listing import Listing, file_named, is_there, photos_in
from fewshot_mobile.data.tables import has_columns, read_table
from fewshot_mobile.runtime.profile.names import one_spelling
from fewshot_mobile.support.documents import stays_inside
from fewshot_mobile.support.errors import FsmError

PATH_COLUMNS = ("path", "file", "filename", "image")
LABEL_COLUMNS = ("label", "class")
MINI_IMAGENET_TABLES = ("train", "val", "validation", "test")


def read_labelled(path: Path) -> ImageSet:
    """Paths start from the table's folder. A `split` column is optional."""
    data = path.read_bytes()
    pairs = ((first, second) for first in PATH_COLUMNS for second in LABEL_COLUMNS)
    columns = next((pair for pair in pairs if has_columns(data, pair)), ("path", "label"))
    files: dict[str, list[str]] = {}
    splits: dict[str, Split] = {}
    wanted = [*columns, "split"] if has_columns(data, [*columns, "split"]) else columns
    rows = read_table(data, wanted, path)
    labels = one_spelling(row[1] for row in rows)
    for file, written, *split in rows:
        label = labels[written]
        files.setdefault(label, []).append(file.replace("\\", "/"))
        if split:
            assign(splits, label, split[0], path)
    if missing := [name for names in files.values() for name in names if not is_there(path.parent / name)]:
        raise FsmError(f"{path} lists {len(missing)} files that are not in {path.parent}, first {missing[0]}")
    classes = (
        ImageClass(label, (photos_in(path.parent, sorted(set(names))),), splits.get(label))
        for label, names in sorted(files.items())
    )
    return ImageSet(path.stem, tuple(classes), "a table of path and label")


def read_mini_imagenet(root: Path, listing: Listing) -> ImageSet | None:
    """`filename,label` goes with a flat `images` folder, and `class_name,image_name` with a folder for each class."""
    files: dict[str, list[str]] = {}
    splits: dict[str, Split] = {}
    images = root / "images" if (root / "images").is_dir() else root
    for path in (each for name in MINI_IMAGENET_TABLES if (each := file_named(root, f"{name}.csv"))):
        data = path.read_bytes()
        if has_columns(data, columns := ("filename", "label")):
            rows = read_table(data, columns, path)
        elif has_columns(data, columns := ("image_name", "class_name")):
            rows = [[f"{label}/{name}", label] for name, label in read_table(data, columns, path)]
        else:
            continue
        for name, label in rows:
            if not stays_inside(name):
                raise FsmError(f"{path} names {name!r}, which is not a file inside {images}")
            files.setdefault(label, []).append(name)
            assign(splits, label, path.stem, path)
    classes = [ImageClass(label, (photos_in(images, files[label]),), splits[label]) for label in sorted(files)]
    return ImageSet(root.name, tuple(classes), "miniImageNet", from_imagenet=True) if classes else None
