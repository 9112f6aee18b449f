"""What it costs to open a Meta-Dataset source of Quick Draw's size, and to draw episodes from it.

    python benchmarks/quick_draw.py

The classes are hard links to one generated file, so the figures leave out reading 345 files from a disk.
"""

import argparse
import json
import os
import random
import resource
import struct
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import google_crc32c

from fewshot_mobile.data.episodes import META_DATASET, Sampler
from fewshot_mobile.data.sets import open_set

CLASSES = {"TRAIN": 241, "VALID": 52, "TEST": 52}
RECORD_BYTES = (300, 700)
STRANGERS = 10


def write_source(root: Path, records: int) -> None:
    """Each record is framed rightly, and holds no picture: none is opened."""
    rng = random.Random(0)
    first = root / "0.tfrecords"
    with first.open("wb") as file:
        for _ in range(records // sum(CLASSES.values())):
            body = rng.randbytes(rng.randint(*RECORD_BYTES))
            file.write(_checked(struct.pack("<Q", len(body))) + _checked(body))
    os.utime(first, (0, 0))  # What was found in a file that has just changed is not remembered.
    for number in range(1, sum(CLASSES.values())):
        (root / f"{number}.tfrecords").hardlink_to(first)
    spec = {"__class__": "DatasetSpecification", "classes_per_split": CLASSES}
    (root / "dataset_spec.json").write_text(json.dumps(spec))


def _checked(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def measure(what: str, work: Callable[[], object], times: int = 1) -> None:
    start = time.process_time()
    for _ in range(times):
        work()
    seconds = (time.process_time() - start) / times
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in KiB.
    print(f"{what}: {seconds:.3f} s of CPU time; peak memory so far {peak:.0f} MiB", flush=True)


def main(root: Path, records: int) -> None:
    write_source(root, records)
    measure("open", lambda: open_set(root))
    measure("open again", lambda: open_set(root))
    print(f"remembered in {sum(path.stat().st_size for path in root.glob('home/**/listings/*')) / 1e6:.1f} MB")
    images = open_set(root)
    rng = random.Random(0)
    measure("an episode", lambda: Sampler(images.only("train"), META_DATASET).draw(rng), times=20)
    measure("a test episode with strangers", lambda: Sampler(images.only("test"), META_DATASET).draw(rng, STRANGERS), 3)
    measure("the validation pool", lambda: images.only("validation").sampled(16, 8))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=50_000_000)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FSM_HOME"] = f"{folder}/home"
        main(Path(folder), parser.parse_args().records)
