"""Gives each of our own parsers spoilt documents. Each must be read, or refused with one short line.

python benchmarks/fuzzing.py [--seed 0] [--documents 5000] [--only PARSER] [--out RESULT.json]
"""

import argparse
import json
import logging
import os
import random
import sys
import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from durability.parsers import PARSERS

from fewshot_mobile import FsmError

LONGEST_MESSAGE = 1500


@dataclass
class Tally:
    read: int = 0
    refused: int = 0
    failures: dict[str, str] = field(default_factory=dict)
    """The first of each kind, by where it was raised."""


def fuzz(name: str, documents: int, seed: int) -> Tally:
    tally, rng = Tally(), random.Random(f"{seed} {name}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FSM_HOME"] = str(Path(folder) / "home")
        samples = list(PARSERS[name](Path(folder)))
        for sample in samples:
            sample.use(sample.sound)
        for number in range(documents):
            sample = rng.choice(samples)
            try:
                sample.use(sample.spoil(sample.sound, rng))
                tally.read += 1
            except Exception as error:
                if isinstance(error, FsmError) and len(str(error)) <= LONGEST_MESSAGE and "\n" not in str(error):
                    tally.refused += 1
                else:
                    tally.failures.setdefault(_place(error), f"document {number}: {str(error)[:200]}")
    return tally


def _place(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    last = ([frame for frame in frames if "fewshot_mobile" in frame.filename] or frames)[-1]
    return f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--documents", type=int, default=5000, help="for each parser")
    parser.add_argument("--only", choices=PARSERS, action="append")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    tallies = {name: fuzz(name, options.documents, options.seed) for name in options.only or PARSERS}
    result = json.dumps(
        {"seed": options.seed, "parsers": {name: vars(each) for name, each in tallies.items()}}, indent=2
    )
    print(result)
    if options.out:
        options.out.write_text(result + "\n")
    sys.exit(any(tally.failures for tally in tallies.values()))


if __name__ == "__main__":
    main()
