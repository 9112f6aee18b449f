import shutil

import pytest

from fewshot_mobile import Recognizer
from tests.runtime.commands import fsm, taught  # noqa: F401  They are fixtures.
from tests.runtime.pictures import pictures


@pytest.fixture
def bundle_copy(tiny_bundle, tmp_path):
    return shutil.copytree(tiny_bundle, tmp_path / "bundle")


@pytest.fixture
def fresh(tiny_bundle, tmp_path):
    """Opens a recogniser on a profile in the test's folder, and teaches it `count` photos of each name."""

    def open_and_teach(names=(), count=3, file="things.fsm", model=tiny_bundle):
        recognizer = Recognizer.open(tmp_path / file, model)
        for kind, name in enumerate(names):
            recognizer.teach(name, pictures(kind, count))
        return recognizer

    return open_and_teach
