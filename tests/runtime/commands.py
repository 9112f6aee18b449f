"""Runs `fsm` in the test's own process."""

import json
import logging
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from fewshot_mobile.cli.main import main
from tests.runtime.pictures import picture, write_folder

PROFILE = Path("things.fsm")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def fsm(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in a folder with photos to teach and to ask about."""
    monkeypatch.chdir(tmp_path)
    log = logging.getLogger("fewshot_mobile")
    for setting in ("handlers", "propagate", "level"):
        monkeypatch.setattr(log, setting, getattr(log, setting))  # to be put back afterwards
    write_folder(Path("things"), ["keys", "mug", "hat"], count=5)
    picture(0, 50).save("keys.png")
    picture(1, 50).save("mug.png")

    def run(*arguments, options=("--profile", PROFILE)):
        monkeypatch.setattr(sys, "argv", ["fsm", *map(str, [*arguments, *options])])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        code = ended.value.code
        return Outcome(1, out, f"{err}{code}\n") if isinstance(code, str) else Outcome(code or 0, out, err)

    return run


@pytest.fixture
def taught(fsm, tiny_bundle):
    outcome = fsm("teach", "things", "--model", tiny_bundle)
    assert (outcome.status, outcome.err) == (0, "")
    assert "Saved 3 objects (15 photos)" in outcome.out
