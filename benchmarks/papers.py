"""Makes the runs behind docs/results/research.md, with the `fsm` commands that it prints.

    python benchmarks/papers.py --sets SETS --models FOLDER [NAME...]

A NAME may be a pattern. A run that starts from another's backbone has that one run first. Each command's output is
saved in FOLDER/papers.jsonl as it ends, and a saved one is not run again. The commands share one process, so that each
photo is decoded once. It ends by printing the table of each claim that the runs belong to, and drawing its picture in
FOLDER.
"""

import argparse
import contextlib
import io
import json
import re
import shlex
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

from claims import active, annealing, cnaps, stages, tasknorm, versa, views
from claims.records import OMNIGLOT, Records, Runs, curves_of

from fewshot_mobile.cli.main import app
from fewshot_mobile.support.errors import FsmError

HERE = Path(__file__).parent
CLIPS = "--data {sets}/grocery --protocol clips --ways 5 --shots 1 --targets 1 --episodes 60"
CONTINUAL = "--protocol continual --split all --episodes 3"
BRIEF = f"{OMNIGLOT} --ways 20 --shots 1 --targets 1 --episodes 150"
TRANSDUCTION = f"{OMNIGLOT} --protocol transduction --ways 5 --shots 1 --targets 2 --episodes 100"
BRIEF_VARIANTS = {
    "plain": "",
    "np": "--set model.head=neural-process",
}
ONE_SEED_VARIANTS = {
    "tbn": "--set model.norm=tbn",
    "joint": "--set objective.likelihood=joint",
    "vi": "--set objective.likelihood=elbo",
    "local-vi": "--set objective.likelihood=elbo --set model.head=variational --set model.inner_steps=[25,50] "
    "--set model.inner_rate=0.1",
}
CLIP_TRAINING = (
    "--set model.weighter=true --set episode.frames=4 --set episode.spoiled=0.7 --set episode.ways=[3,4] "
    "--set episode.shots=[1,1] --set episode.targets=1 --data {sets}/grocery --data {sets}/caltech101 --episodes 300"
)
CLAIMS = (tasknorm, cnaps, active, stages, versa, annealing, views)
RUNS: Runs = {
    "cnaps": (
        "{recipes}/cnaps.toml --sets {sets}",
        [
            CLIPS,
            f"--data {{sets}}/mnist {CONTINUAL} --targets 20",
            f"--data {{sets}}/cifar100 {CONTINUAL} --targets 3",
        ],
    ),
    "v-cnaps": (f"{{recipes}}/cnaps.toml {CLIP_TRAINING}", [CLIPS]),
    "averaging": (f"{{recipes}}/cnaps.toml {CLIP_TRAINING} --set model.weighter=false", [CLIPS]),
    "fast": ("", [f"--data {{sets}}/mnist {CONTINUAL} --shots 1 --shots 10 --targets 5"]),
    **{
        f"maml-{norm}": (f"{{recipes}}/maml.toml {OMNIGLOT} --set model.norm={norm}", [TRANSDUCTION])
        for norm in ("tasknorm-i", "cbn", "tbn")
    },
    **{
        f"brief-{name}-{seed}": (f"{{recipes}}/versa-brief.toml {OMNIGLOT} --seed {seed} {options}", [BRIEF])
        for seed in range(3)
        for name, options in (BRIEF_VARIANTS | (ONE_SEED_VARIANTS if seed == 0 else {})).items()
    },
    **{name: commands for claim in CLAIMS for name, commands in claim.RUNS.items()},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=["*"])
    parser.add_argument("--sets", type=Path, required=True, help="the folder that holds the sets")
    parser.add_argument("--models", type=Path, required=True, help="where the models and pictures go")
    parser.add_argument("--results", type=Path, help="where the outputs go, in place of papers.jsonl among the models")
    options = parser.parse_args()
    if not options.sets.is_dir():
        parser.error(f"there is no folder {options.sets}")
    for pattern in options.names:
        if not any(fnmatchcase(name, pattern) for name in RUNS):
            parser.error(f"no run is named {pattern}; give any of: {', '.join(RUNS)}")
    results = options.results or options.models / "papers.jsonl"
    options.models.mkdir(parents=True, exist_ok=True)
    records = Records(results)
    places = {"sets": options.sets, "models": options.models, "recipes": HERE / "recipes"}
    chosen = [name for pattern in options.names for name in RUNS if fnmatchcase(name, pattern)]
    for name in dict.fromkeys(each for last in chosen for each in (*first_stages(last), last)):
        training, evaluations = RUNS[name]
        folder, _, _ = name.partition(":")
        model = f"{{models}}/{folder}" if training else folder
        commands = [f"train {training} --out {model} --resume"] * bool(training)
        for command in (*commands, *(f"evaluate {model} {each} --json" for each in evaluations)):
            arguments = [word.format(**places) for word in command.split()]
            if records.has(command):
                print(f"already in {results}: fsm {shlex.join(arguments)}", file=sys.stderr)
                continue
            record = {"model": name, "command": command, **run(arguments)}
            if command.startswith("train"):
                record |= {"model": folder, "curves": curves_of(options.models / folder)}
            records.add(record)
    for claim in CLAIMS:
        if claim.RUNS.keys() & chosen:
            print(claim.report(records, options.models), end="\n\n")
    print(f"The results are in {results}.")


def first_stages(name: str) -> list[str]:
    training, _ = RUNS[name]
    return re.findall(r"--backbone {models}/(\S+)", training)


def run(arguments: list[str]) -> dict[str, object]:
    """What the command took, and the JSON that it printed."""
    print("fsm", shlex.join(arguments), file=sys.stderr)
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            app(arguments, standalone_mode=False)
        except FsmError as error:
            sys.exit(f"error: {error}")
    lines = [json.loads(line) for line in output.getvalue().splitlines() if line.startswith("{")]
    return {"cpu_seconds": round(time.process_time() - began), "lines": lines}


if __name__ == "__main__":
    main()
