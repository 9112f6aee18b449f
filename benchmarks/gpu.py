"""Runs the CUDA tests, and then times teaching against its rivals on the GPU. It needs no network and no data.

python benchmarks/gpu.py --out FOLDER
"""

import argparse
import subprocess
import sys
from pathlib import Path

import torch
from msgspec import structs

from fewshot_mobile.bench.presentation import table
from fewshot_mobile.bench.rows import write_results
from fewshot_mobile.bench.run import Plan, benchmark
from fewshot_mobile.models.backbones.hub import random_weights
from fewshot_mobile.models.registry import kind_of
from fewshot_mobile.models.store import StoredModel, load_weights, read_record
from fewshot_mobile.runtime.bundle.model_lookup import find_model

ROOT = Path(__file__).resolve().parent.parent
ARCHITECTURES = {"fast": "resnet18", "accurate": "vit_small_patch14_dinov2"}
TESTS = ("tests/devices", "tests/training/test_runs.py", "-k", "cuda", "-q", "--tb=short", "-n", "4")
PLAN = Plan(
    data=["toys"],
    objects=[10],
    shots=[5],
    asked=1,
    steps=[5, 25, 100],
    methods=[],
    tasks=1,
    tune=0,
    timing=True,
    bundle=None,
    rates=None,
    resumed=None,
)


def with_random_backbone(name: str) -> StoredModel:
    """A shipped model that does the same arithmetic, and answers worse."""
    folder = find_model(name)
    record = read_record(folder)
    model = kind_of(record.model).model_class()(record.model, random_weights(ARCHITECTURES[name]))
    load_weights(model, folder)
    return StoredModel(structs.replace(record, name=f"{name}, on a random backbone"), model)


def time_model(name: str, out: Path) -> None:
    *_, results = benchmark(with_random_backbone(name), PLAN, torch.device("cuda"), lambda line, share: None)
    unscored = {"accuracy": None, "accuracy_interval": None, "lead": None, "lead_interval": None, "accuracies": ()}
    results = structs.replace(results, rows=[structs.replace(row, **unscored) for row in results.rows])
    write_results(results, out / f"bench-{name}-gpu.json")
    print(f"{results.model}: {results.hardware['device']}", *table(results.rows), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the results")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device on this machine")
    options.out.mkdir(parents=True, exist_ok=True)
    tests = subprocess.run([sys.executable, "-m", "pytest", *TESTS], cwd=ROOT, check=False)
    for name in ARCHITECTURES:
        time_model(name, options.out)
    sys.exit(tests.returncode)


if __name__ == "__main__":
    main()
