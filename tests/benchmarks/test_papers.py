import json
from importlib import import_module
from itertools import pairwise, product
from pathlib import Path

import pytest

from fewshot_mobile.support.errors import FsmError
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
    assert run("maml-cbn")[0] == ["train", "evaluate"]
    saved = (tmp_path / "models" / "papers.jsonl").read_text().splitlines()
    assert [json.loads(line)["model"] for line in saved] == ["maml-cbn", "maml-cbn"]
    commands, remarks = run("maml-cbn")
    assert commands == []
    assert remarks.count("already in") == 2


def test_variants_are_paired_by_seed_and_by_task(run, tmp_path):
    assert "no table until every variant" in run("annealing-plain-*")[1]
    table = run("annealing-*")[1]
    assert "| VERSA | 3 | 70.00 | 2.000 | 1.00 | 2.4e+02 |" in table
    assert "| Cyclical KL | 3 | 70.00 (+0.00 ± 0.00) |" in table
    assert "| Cyclical MMD | 3 | 72.00 (+2.00 ± 2.48) |" in table
    assert table.count("| Cyclical KL | 3 |") == 2  # On Omniglot, and on CIFAR-100.
    assert table.count("| Cyclical MMD | 3 |") == 1
    assert all((tmp_path / "models" / name).exists() for name in ("annealing.png", "annealing-cifar.png"))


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
    assert "no run is named cnap; give any of: cnaps, " in capsys.readouterr().err


def test_a_command_that_is_refused_ends_the_script_with_its_message_and_is_not_saved(run, monkeypatch):
    def refuse(arguments):
        raise FsmError("there is no set omniglot")

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="error: there is no set omniglot"):
        patch.setitem(PRETENDED, "evaluate", refuse)
        run("maml-cbn")
    assert run("maml-cbn")[0] == ["evaluate"]


def test_a_second_stage_has_its_first_run_before_it(run, tmp_path, monkeypatch):
    monkeypatch.setitem(PRETENDED, "evaluate", lambda arguments: None)
    run("scratch-second-stage")
    saved = (tmp_path / "models" / "papers.jsonl").read_text().splitlines()
    assert [json.loads(line)["model"] for line in saved] == ["scratch-first-stage", *["scratch-second-stage"] * 2]


def test_a_variant_of_cnaps_is_paired_with_it_on_each_set(run, tmp_path, monkeypatch):
    def five_sets(arguments):
        """The tasks differ a great deal. z_AR gains the set's number on every task."""
        for number in range(arguments.count("--data")):
            values = [each + number * arguments[1].endswith("-ar") for each in (50, 70, 90)]
            print(json.dumps({"accuracy": values[1], "accuracy_interval": 49.7, "accuracy_values": values}))

    monkeypatch.setitem(PRETENDED, "evaluate", five_sets)
    assert "no table until cnaps-long has been run" in run("cnaps-long-ar")[1]
    table = run("cnaps-long")[1]
    assert "| CNAPs | 0 | 70.0 ± 49.7 | 70.0 ± 49.7 |" in table
    assert "| With z_AR | 0 | 70.0 (+0.0 ± 0.0) | 71.0 (+1.0 ± 0.0) | 72.0 (+2.0 ± 0.0) |" in table
    assert "| 74.0 (+4.0 ± 0.0) | 72.0 (+2.0 ± 0.8) |" in table  # The last set, and all fifteen tasks.
    assert "TaskNorm" not in table
    assert (tmp_path / "models" / "cnaps.png").exists()


def test_tasknorm_after_a_first_stage_is_paired_with_the_other_norm_after_that_stage(run, monkeypatch):
    def five_sets(arguments):
        """The first stage gains 10, and TaskNorm loses 15 over the shots."""
        loss = 15 / int(arguments[arguments.index("--shots") + 1]) * ("-tasknorm" in Path(arguments[1]).name)
        accuracy = 70 + 10 * arguments[1].endswith("first-stage") - loss
        for _ in range(arguments.count("--data")):
            print(json.dumps({"accuracy_values": [accuracy] * 2}))

    monkeypatch.setitem(PRETENDED, "evaluate", five_sets)
    table = run("cnaps-long", "cnaps-long*first-stage*")[1]
    assert "| The same with TaskNorm-I | 0 | 75.0 (-5.0 ± 0.0) |" in table
    assert "| The same with TaskNorm-I, at 15 shots | 0 | 79.0 (-1.0 ± 0.0) |" in table


def test_studies_of_one_model_train_it_once_and_pool_their_seeds(run, tmp_path, monkeypatch):
    def choose(arguments):
        """Entropy ends ahead by the seed, and the variation ratio behind by 1."""
        seed = int(arguments[arguments.index("--seed") + 1])
        for acquisition, gain in (("random", 0), ("entropy", seed), ("variation-ratio", -1)):
            curves = [[first, first + 1, first + 2 + gain] for first in (60, 80)]
            print(json.dumps({"acquisition": acquisition, "curves": curves}))

    monkeypatch.setitem(PRETENDED, "evaluate", choose)
    commands, table = run("cnaps-long:active", "cnaps-long:active-kept")
    assert commands == ["train", *["evaluate"] * 10]
    assert "| CNAPs, Omniglot | 10 | 70.0 | 72.0 | +2.0 ± 1.1 | -1.0 ± 0.0 |" in table
    assert sorted(each.name for each in (tmp_path / "models").iterdir()) == ["active.png", "cnaps-long", "papers.jsonl"]


def test_the_untrained_norms_are_paired_at_the_same_size_and_shots(run, monkeypatch):
    def lose(arguments):
        """TaskNorm loses 840 over the side, or 2 after a first stage, and each shot gains 1."""
        size = arguments[1].split("-")[-1].replace("stage", "420")
        shots = int(arguments[arguments.index("--shots") + 1])
        accuracy = 50 + shots - ("tasknorm" in arguments[1]) * 840 / int(size)
        figures = {"accuracy": accuracy, "accuracy_interval": 0, "accuracy_values": [accuracy] * 2}
        print(json.dumps({"set": "grocery", "shots": shots, **figures}))

    monkeypatch.setitem(PRETENDED, "evaluate", lose)
    table = run("untrained-*")[1]
    assert "| grocery | The hub's | 84 | 100 | 60.0 ± 0.0 | 50.0 (-10.0 ± 0.0) |" in table
    assert "| grocery | The hub's | 224 | 20 | 52.0 ± 0.0 | 48.2 (-3.8 ± 0.0) |" in table
    assert "| grocery | After a first stage at 84 px | 84 | 20 | 52.0 ± 0.0 | 50.0 (-2.0 ± 0.0) |" in table


def test_each_way_to_train_is_paired_with_one_from_the_same_start(run, monkeypatch):
    def score(arguments):
        name = Path(arguments[1]).name
        accuracy = {"hub-film": 80, "hub-parallel": 79, "hub-joint": 83, "scratch-second-stage": 60}.get(name, 55)
        for number in range(arguments.count("--data")):
            if "transduction" in arguments:
                for asked, lowest in (("together", 90), ("one by one", 10)):
                    print(json.dumps({"asked": asked, "accuracy": lowest + number, "accuracy_interval": 2}))
            else:
                print(json.dumps({"accuracy_values": [accuracy] * 2}))

    monkeypatch.setitem(PRETENDED, "evaluate", score)
    commands, table = run("scratch-*", "hub-*")
    assert commands[:3] == ["train", "train", "evaluate"]  # The first stage leaves a backbone, which takes no test.
    assert "| Parallel adapters | 0 | 79.0 (-1.0 ± 0.0) |" in table
    assert "| FiLM and the backbone jointly | 0 | 83.0 (+3.0 ± 0.0) |" in table
    assert "| Jointly | 0 | 55.0 (-5.0 ± 0.0) |" in table
    assert "| Together | 90.0 ± 2.0 | 91.0 ± 2.0 | 92.0 ± 2.0 | 93.0 ± 2.0 | 94.0 ± 2.0 |" in table
    assert "| One by one | 10.0 ± 2.0 | 11.0 ± 2.0 | 12.0 ± 2.0 | 13.0 ± 2.0 | 14.0 ± 2.0 |" in table


def test_the_interval_of_views_is_over_objects_and_not_over_their_many_tasks(run, monkeypatch):
    def draw(arguments):
        """Of the five objects, the first gains nothing on copying, and each other 0.01 more than the last."""
        scores = {"mse": [0.05 - task % 5 / 100 for task in range(200)], "nearest_view_mse": [0.05] * 200}
        scores |= {"ssim": [0.4] * 200, "nearest_view_ssim": [0.5] * 200}
        values = {f"{name}_values": each for name, each in scores.items()}
        print(json.dumps({"set": "coil20", "shots": 1, "objects": 5, **values}))

    monkeypatch.setitem(PRETENDED, "evaluate", draw)
    assert "| VERSA | 0 | coil20 | 1 | 0.0300 (-0.0200 ± 0.0196) | 0.40 (-0.10 ± 0.00) |" in run("views")[1]
