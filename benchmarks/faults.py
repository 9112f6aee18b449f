"""Kills, interrupts and fails the writes of everything that Python saves, and checks that nothing is lost. It needs
Linux or macOS. benchmarks/web/faults.ts does the same to the web app's storage.

python benchmarks/faults.py [--seed 0] [--share 1] [--only WRITER] [--out RESULT.json]
"""

import argparse
import json
import logging
import random
import sys
import tempfile
from pathlib import Path

from durability.campaign import Campaign, Tally
from durability.writers import WRITERS

FAULTS = {
    "edited profile": 4400,
    "first profile": 1500,
    "picture": 1000,
    "learned tensors": 600,
    "optimised graph": 400,
    "unpacked set": 720,
    "shipped bundle": 16,
}


def strike(name: str, faults: int, seed: int) -> Tally:
    with tempfile.TemporaryDirectory() as folder:
        return Campaign(WRITERS[name], Path(folder)).run(faults, random.Random(f"{seed} {name}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1, help="of the full number of faults")
    parser.add_argument("--only", choices=WRITERS, action="append")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    tallies = {}
    for name in options.only or FAULTS:
        tally = tallies[name] = strike(name, round(options.share * FAULTS[name]), options.seed)
        print(f"{name}: {tally.faults.total()} faults, {len(tally.failures)} failures, left {dict(tally.left)}")
        for failure in tally.failures:
            print(failure)
    if options.out:
        writers = {name: vars(tally) for name, tally in tallies.items()}
        options.out.write_text(json.dumps({"seed": options.seed, "writers": writers}, indent=2) + "\n")
    sys.exit(any(tally.failures for tally in tallies.values()))


if __name__ == "__main__":
    main()
