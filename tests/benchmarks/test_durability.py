"""Short runs of the fault campaign and of the fuzzer, and proof that each can find a fault."""

import json
import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

forks = pytest.mark.skipif(sys.platform == "win32", reason="injects faults into forked processes")

WRITING_IN_PLACE = """
from fewshot_mobile.support import picture_files
picture_files.replacing = lambda path, private: path.open("wb")
"""
TRUSTING_ANY_JSON = """
import json
from fewshot_mobile.runtime.bundle import manifest_checks
manifest_checks.parse_document = lambda text, *_: {"kind": json.loads(text)["kind"]} | json.loads(text)
"""


def run(script, *options, out, before=""):
    """In a process of its own, since forking is unsafe in one that has threads."""
    program = f"{before}\nimport {script}\n{script}.main()"
    env = os.environ | {"PYTHONPATH": str(ROOT / "benchmarks")}
    command = [sys.executable, "-c", program, *options, "--out", out]
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=1200)
    assert out.exists(), done.stderr
    return done.returncode, json.loads(out.read_bytes())


@forks
@pytest.mark.slow
@pytest.mark.parametrize("writer", ["edited profile", "picture", "learned tensors", "optimised graph", "unpacked set"])
def test_no_kind_of_fault_loses_anything(tmp_path, writer):
    status, result = run("faults", "--only", writer, "--share", "0.01", out=tmp_path / "result.json")
    tally = result["writers"][writer]
    assert (status, tally["failures"]) == (0, [])
    assert tally["faults"].keys() == {"kill", "interrupt", "failed call", "full disk"}


@forks
def test_the_campaign_catches_a_file_that_is_written_in_place(tmp_path):
    options = ("--only", "picture", "--share", "0.02")
    status, result = run("faults", *options, out=tmp_path / "result.json", before=WRITING_IN_PLACE)
    assert status == 1
    assert any("changed the file" in failure for failure in result["writers"]["picture"]["failures"])


@pytest.mark.parametrize(
    "parser", ["profile index", "manifest", "table", pytest.param("recipe", marks=pytest.mark.slow)]
)
def test_a_spoilt_document_is_read_or_refused_in_one_short_line(tmp_path, parser):
    status, result = run("fuzzing", "--only", parser, "--documents", "120", out=tmp_path / "result.json")
    tally = result["parsers"][parser]
    assert (status, tally["failures"]) == (0, {})
    assert tally["read"] > 0
    assert tally["refused"] > 0


def test_the_fuzzer_catches_an_error_that_is_not_ours(tmp_path):
    options = ("--only", "manifest", "--documents", "120")
    status, result = run("fuzzing", *options, out=tmp_path / "result.json", before=TRUSTING_ANY_JSON)
    assert status == 1
    assert any(place.startswith("RecursionError") for place in result["parsers"]["manifest"]["failures"])
