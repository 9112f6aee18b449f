import json
from importlib import import_module

import pytest

from tests.conftest import ROOT


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the script as its docstring says, and gives the `fsm` commands that it started, with its remarks."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    papers = import_module("papers")

    def script(*names):
        commands = []
        monkeypatch.setattr(papers, "app", lambda arguments, **_: commands.append(arguments[0]))
        options = ["--sets", str(tmp_path), "--models", str(tmp_path / "models")]
        monkeypatch.setattr("sys.argv", ["papers.py", *options, *names])
        papers.main()
        return commands, capsys.readouterr().err

    return script


def test_published_runs_are_made_again_and_ones_own_are_skipped_aloud(run, tmp_path):
    assert run("cvae")[0] == ["train", "evaluate"]
    saved = (tmp_path / "models" / "papers.jsonl").read_text().splitlines()
    assert [json.loads(line)["model"] for line in saved] == ["cvae", "cvae"]
    commands, remarks = run("cvae")
    assert commands == []
    assert remarks.count("already in") == 2


def test_a_name_that_fits_no_run_is_refused(run, capsys):
    with pytest.raises(SystemExit):
        run("cnap")
    assert "no run is named cnap; give any of: versa, " in capsys.readouterr().err
