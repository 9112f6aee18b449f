"""The package with no extras, installed in a clean environment outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
import venv

import pytest

from fewshot_mobile.demo import built
from tests.demo.test_built import hatch
from tests.runtime.pictures import picture, write_folder

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")]


class User:
    """Works in a folder of their own, with a home in which nothing is cached."""

    def __init__(self, environment, folder):
        self.programs = environment / ("Scripts" if os.name == "nt" else "bin")
        self.folder = folder
        self.variables = os.environ | {"FSM_HOME": str(folder / "home"), "PYTHONPATH": ""}

    def attempt(self, program, *arguments):
        command = [self.programs / program, *arguments]
        return subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True)

    def run(self, *command):
        done = self.attempt(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def gets_an_answer(self, *options):
        picture(1, seed=9).save(self.folder / "photo.png")
        self.run("fsm", "teach", write_folder(self.folder / "things", ["keys", "mug"]), *options)
        assert json.loads(self.run("fsm", "predict", "photo.png", "--json"))["best"] == "mug"

    def gets_the_demo(self, *options):
        demo = [self.programs / "fsm", "demo", "--no-open", "--port", "0", *options]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with subprocess.Popen(demo, cwd=self.folder, env=self.variables, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
                assert b"<script" in opener.open(address).read()
                return json.load(opener.open(f"{address}model/manifest.json"))["model"]["name"]
            finally:
                server.kill()

    def follows_the_advice_of(self, *arguments):
        (message,) = self.attempt("fsm", *arguments).stderr.splitlines()
        subprocess.run(message.partition("Add it with: ")[2], shell=True, check=True, cwd=self.folder)

    def lacks(self, module):
        return f"No module named '{module}'" in self.attempt("python", "-c", f"import {module}").stderr


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    built.app_folder()
    wheel = hatch(built.CHECKOUT, "wheel", folder / "wheel")
    venv.create(folder / "clean", with_pip=True)
    User(folder / "clean", folder).run("python", "-m", "pip", "install", "--no-compile", wheel)
    return folder / "clean"


@pytest.fixture
def user(environment, tmp_path):
    user = User(environment, tmp_path)
    assert user.lacks("torch") and user.lacks("onnx")
    return user


@pytest.mark.parametrize("model", ["fast", "accurate"])
def test_a_shipped_model_needs_no_extra(user, model):
    user.gets_an_answer("--model", model)
    assert "mug" in user.run("fsm", "find", "photo.png", "--json")
    assert "Saved bundle: onnx, float32" in user.run("fsm", "export", model)
    assert "within the limit" in user.run("fsm", "verify", "bundle")
    user.run("fsm", "export", model, "--target", "web")
    assert (user.folder / "site/model/film_gradient.onnx").is_file()
    precision = json.loads((user.folder / "site/model/manifest.json").read_bytes())["precision"]
    assert precision == {"fast": "compact", "accurate": "float16"}[model]
    assert user.gets_the_demo("--model", model) == model


def test_a_bundle_needs_no_extra(user, tiny_bundle):
    user.gets_an_answer("--model", tiny_bundle)
    assert {"fast", "accurate"} <= json.loads(user.run("fsm", "recipes", "--json")).keys()
    scores = user.run("fsm", "evaluate", tiny_bundle, "--data", "toys", "--episodes", "2", "--json")
    assert json.loads(scores)["accuracy"] > 50


def test_what_needs_torch_says_how_to_add_it_to_this_environment(user, tiny_model):
    photos = write_folder(user.folder / "things", ["keys"])
    for arguments in (
        ["export", "--precision", "int8"],
        ["export", tiny_model],
        ["teach", photos, "--model", tiny_model],
        ["train", "--data", "toys"],
    ):
        message = user.attempt("fsm", *arguments).stderr.splitlines()[-1]
        assert re.fullmatch(r'error: .*Add it with: .*clean.*python.* -m pip install "fewshot-mobile\[train]"', message)


def test_the_wheel_exports_another_model_once_it_has_torch(environment, tiny_model, tmp_path):
    # This environment lends its torch, and the wheel's own files come first on the path.
    (package,) = {path.resolve() for path in environment.rglob("fsm_export")}
    for name in ("fewshot_mobile", "fsm_export"):
        shutil.copytree(package.with_name(name), tmp_path / "unpacked" / name)
        assert (tmp_path / "unpacked" / name / "py.typed").is_file()
    command = [sys.executable, "-m", "fewshot_mobile", "export", tiny_model]
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "unpacked")}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert "Saved bundle" in done.stdout, done.stderr


@pytest.mark.skipif(os.name == "nt", reason="coremltools has no build for Windows")
def test_core_ml_needs_coremltools_alone(user):
    user.follows_the_advice_of("export", "--target", "coreml")
    report = user.run("fsm", "export", "--target", "coreml")
    assert "MIL interpreter, simulated float16: largest error" in report
    assert "Saved bundle-ios: coreml, float16" in report
    assert user.lacks("torch")


@pytest.mark.skipif(not (built.CHECKOUT / ".git").exists(), reason="needs a clone")
def test_the_last_commit_installs_from_a_git_url(user):
    user.run("python", "-m", "pip", "uninstall", "--yes", "fewshot-mobile")
    user.run("python", "-m", "pip", "install", "--no-compile", f"git+{built.CHECKOUT.as_uri()}")
    user.gets_an_answer()
    assert user.gets_the_demo() == "fast"
