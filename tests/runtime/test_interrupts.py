import subprocess
import sys

import pytest

from tests.conftest import ROOT

# Presses Ctrl-C while a module is being imported. A compiled module turns that into an ImportError.
PROGRAM = """
import runpy, signal, sys
module, pressed = sys.argv.pop(1), sys.argv.pop(1) == "pressed"
signal.signal(signal.SIGINT, signal.default_int_handler)

class Loading:
    def find_spec(self, name, *_):
        if name == module:
            try:
                if pressed:
                    signal.raise_signal(signal.SIGINT)
            finally:
                raise ImportError("initialization failed")

sys.meta_path.insert(0, Loading())
runpy.run_module("fewshot_mobile", run_name="__main__")
"""


def run(module, key, tmp_path):
    command = [sys.executable, "-c", PROGRAM, module, key, "objects", "--profile", tmp_path / "things.fsm"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("module", ["typer", "fewshot_mobile.runtime.profile.editing"])
def test_ctrl_c_while_a_library_loads_ends_the_program_quietly(tmp_path, module):
    done = run(module, "pressed", tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_a_library_that_fails_to_load_by_itself_is_not_hidden(tmp_path):
    assert "ImportError: initialization failed" in run("typer", "not pressed", tmp_path).stderr
