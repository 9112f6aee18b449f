"""`fsm evaluate` on a model that has a judge reports what users get, and says so where it does not."""

import json

import numpy as np
import pytest
import torch

from fewshot_mobile.data.imageset import FilePhoto
from fewshot_mobile.data.toys import ToyPhoto
from fewshot_mobile.models.finder.config import FinderConfig
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.in_memory import InMemoryBundle
from fewshot_mobile.models.learners import PhotoLearner, RuntimeLearner
from fewshot_mobile.models.namer.config import NamerConfig
from fewshot_mobile.models.namer.model import NamerModel
from fewshot_mobile.models.store import load_model, save_model
from fewshot_mobile.runtime.heads.protocol import Scores
from fewshot_mobile.runtime.naming.namer import Namer
from fewshot_mobile.runtime.photos.levelling import levelled
from tests.data.copies import write_orbit
from tests.tiny import fsm, grown

pytestmark = pytest.mark.slow

SMALL = ["--data", "toys", "--episodes", 1, "--ways", 2, "--shots", 1, "--targets", 2]
CAVEAT = "the head alone"


@pytest.fixture(scope="module")
def namer(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("namer")
    save_model(grown(tiny_model, NamerModel, NamerConfig), folder, "namer", "MIT", {})
    return folder


@pytest.fixture
def judged(monkeypatch):
    """Gains the scores of each photo that the judge decides."""
    scores = []
    decide = Namer.decide

    def recorded(*arguments):
        scores.append(decide(*arguments))
        return scores[-1]

    monkeypatch.setattr(Namer, "decide", recorded)
    return scores


def lines_of(*arguments):
    status, output, errors = fsm("evaluate", *arguments, "--json")
    assert status == 0, errors
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("match", [0, 1])
def test_the_figures_are_of_the_judges_answers(namer, monkeypatch, match):
    always_the_first = Scores(np.float32([1, 0]), np.float32([match, 0]), None)
    monkeypatch.setattr(Namer, "decide", lambda *_: always_the_first)
    (line,) = lines_of(namer, *SMALL)
    assert (line["accuracy"], line["named"], line["false_alarms"]) == (50, 50 * match, 100 * match)
    assert np.isfinite(line["nll"])
    assert "measures" not in line


def test_the_verdicts_are_the_runtimes_scores_by_label(namer, judged):
    learner = RuntimeLearner(InMemoryBundle(load_model(namer).model))
    photos = [ToyPhoto(toy, 0) for toy in (0, 1, 2)]
    verdicts = learner.predict(learner.adapt(photos, [2, 0, 1]), photos)
    assert verdicts.logits.argmax(1).tolist() == [2, 0, 1]
    for logits, match, scores in zip(verdicts.logits, verdicts.match, judged, strict=True):
        assert logits.softmax(0).numpy() == pytest.approx(scores.probabilities, abs=1e-5)
        assert match.numpy() == pytest.approx(scores.match)


def test_the_head_alone_gives_the_figures_of_the_model_that_has_no_more(namer, tiny_model, judged):
    (plain,) = lines_of(tiny_model, *SMALL)
    assert lines_of(namer, *SMALL, "--head-alone") == [plain | {"measures": CAVEAT}]
    assert not judged


def test_a_protocol_that_studies_the_head_says_so(namer, judged):
    assert f"measures {CAVEAT})" in fsm("evaluate", namer, *SMALL, "--protocol", "transduction")[1]
    assert not judged
    assert "has no use for --head-alone" in fsm("evaluate", namer, *SMALL, "--protocol", "active", "--head-alone")[2]


def test_a_finder_with_no_judge_is_measured_on_levelled_photos(tiny_model, tmp_path):
    model = grown(tiny_model, FinderModel, FinderConfig)
    photos = {"dim": [], "levelled": []}
    for number in range(4):
        dim = ToyPhoto(number % 2, number).open().resize((96, 96)).point(lambda value: value // 3)
        for kind, image in (("dim", dim), ("levelled", levelled(dim))):
            image.save(tmp_path / f"{kind}-{number}.png")
            photos[kind].append(FilePhoto(tmp_path / f"{kind}-{number}.png"))

    def match(learner, kind):
        return learner.predict(learner.adapt(photos[kind][:2], [0, 1]), photos[kind][2:]).match

    torch.testing.assert_close(
        match(RuntimeLearner(InMemoryBundle(model)), "dim"), match(PhotoLearner(model), "levelled"), atol=5e-3, rtol=0
    )


def test_orbit_counts_the_finders_teaching_too(namer, tmp_path, judged):
    options = [namer, "--data", write_orbit(tmp_path), "--protocol", "orbit", "--episodes", 1]
    head = lines_of(*options, "--head-alone")[-1]
    assert not judged
    assert lines_of(*options)[-1]["personalising_gmacs"] > head["personalising_gmacs"]
    assert judged
