import json
from importlib import import_module
from itertools import pairwise, product
from pathlib import Path

import pytest

from tests.conftest import ROOT


def train(arguments):
    folder = Path(arguments[arguments.index("--out") + 1])
    folder.mkdir()
    log = [{"kind": "train", "episodes": number, "variance": number, "beta": 1} for number in range(1, 241)]
    log += [{"kind": "validation", "episodes": number, "loss": 1, "accuracy": 0.5} for number in (0, 240)]
    (folder / "metrics.jsonl").write_text("\n".join(map(json.dumps, log)))


def evaluate(arguments):
    """The tasks differ a great deal. MMD gains 1, 2 and 3 points with the three seeds, on every task."""
    gain = int(arguments[1][-1]) + 1 if "-mmd-" in arguments[1] else 0
    accuracies = [each + gain for each in (50, 70, 90)]
    print(json.dumps({"accuracy_values": accuracies, "nll_values": [1, 2, 3], "calibration_error": 1}))


PRETENDED = {"train": train, "evaluate": evaluate}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the script as its docstring says, and gives the `fsm` commands that it started, with its remarks."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    papers = import_module("papers")

    def script(*names):
        commands = []

        def app(arguments, **_):
            commands.append(arguments[0])
            PRETENDED[arguments[0]](arguments)

        monkeypatch.setattr(papers, "app", app)
        options = ["--sets", str(tmp_path), "--models", str(tmp_path / "models")]
        monkeypatch.setattr("sys.argv", ["papers.py", *options, *names])
        papers.main()
        return commands, "".join(capsys.readouterr())

    return script


def test_published_runs_are_made_again_and_ones_own_are_skipped_aloud(run, tmp_path):
    assert run("cvae")[0] == ["train", "evaluate"]
    saved = (tmp_path / "models" / "papers.jsonl").read_text().splitlines()
    assert [json.loads(line)["model"] for line in saved] == ["cvae", "cvae"]
    commands, remarks = run("cvae")
    assert commands == []
    assert remarks.count("already in") == 2


def test_variants_are_paired_by_seed_and_by_task(run, tmp_path):
    assert "no table until every variant" in run("annealing-plain-*")[1]
    table = run("annealing-*")[1]
    assert "| VERSA | 3 | 70.00 | 2.000 | 1.00 | 2.4e+02 |" in table
    assert "| Cyclical KL | 3 | 70.00 (+0.00 ± 0.00) |" in table
    assert "| Cyclical MMD | 3 | 72.00 (+2.00 ± 2.48) |" in table
    assert (tmp_path / "models" / "annealing.png").exists()


def test_versa_stands_beside_the_thesis_at_the_same_size_of_task(run, tmp_path, monkeypatch):
    def sweep(arguments):
        options = list(pairwise(arguments))
        ways, shots = ([int(value) for name, value in options if name == each] for each in ("--ways", "--shots"))
        for count, photos in product(ways, shots):
            figures = {"accuracy": 100 - count, "accuracy_interval": 0.5, "nll": 1 / photos, "nll_interval": 0.25}
            print(json.dumps({"ways": count, "shots": photos, **figures}))

    monkeypatch.setitem(PRETENDED, "evaluate", sweep)
    table = run("versa-long")[1]
    assert "| 20 | 5 | 80.00 ± 0.50 | 98.77 ± 0.18 | 0.200 ± 0.250 | 0.031 ± 0.004 |" in table
    assert "| 50 |" not in table
    assert (tmp_path / "models" / "versa.png").exists()


def test_a_name_that_fits_no_run_is_refused(run, capsys):
    with pytest.raises(SystemExit):
        run("cnap")
    assert "no run is named cnap; give any of: views, " in capsys.readouterr().err
