import logging

import numpy as np
import pytest

from fewshot_mobile import Recognizer
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.learning import film_descent, refining
from fewshot_mobile.runtime.learning.teaching_set import TeachingPhoto, TeachingSet
from tests.runtime.bundles import edit_manifest, manifest_of
from tests.runtime.pictures import picture, pictures
from tests.runtime.profiles import index_of

ASKED = picture(1, 50)


def test_a_third_of_each_object_is_held_out_but_no_part_of_a_video_and_no_only_photo():
    rows = [0, 0, 0, 0, 0, 1, 2, 2, 2, 3, 3, 3, 3, -1, -1]
    recordings = [None] * 6 + ["a", "a", "a", "b", "c", "b", "c", None, None]
    photos = [TeachingPhoto("", row, None, recording) for row, recording in zip(rows, recordings, strict=True)]
    assert refining.held_out(TeachingSet(tuple("abcd"), tuple(photos))) == [1, 4, 10, 12]


class Rigged:
    """A bundle whose generator is spoilt or sound, and whose fine-tuning arrives at the opposite."""

    def __init__(self, folder, bundle, monkeypatch):
        self.path, self.bundle, self.spoilt, self.tuned_on = folder / "things.fsm", bundle, True, []
        graphs = manifest_of(bundle)["graphs"]
        edit_manifest(bundle, lambda m: m["graphs"].update({film_descent.GRAPH: graphs["film_generator"]}))
        noise = np.random.default_rng(0).normal(0, 3, graphs["film_generator"]["outputs"][0]["shape"])
        noise, run = noise.astype(np.float32), Bundle.run

        def generate(bundle, graph, tensors):
            outputs = run(bundle, graph, tensors)
            return {"film": outputs["film"] + noise} if graph == "film_generator" and self.spoilt else outputs

        def fine_tune(_run, _graphs, _trunks, labels, film, steps):
            self.tuned_on.append(labels)
            return [(film - noise if self.spoilt else film + noise, 0)] * steps

        monkeypatch.setattr(Bundle, "run", generate)
        monkeypatch.setattr(film_descent, "fine_tune", fine_tune)

    def teach(self, kinds, refine=None):
        recognizer = Recognizer.open(self.path, self.bundle, refine=refine)
        for kind in kinds:
            recognizer.teach(str(kind), pictures(kind, 5))
        recognizer.save()
        return recognizer.predict(ASKED), index_of(self.path)["refined"]


@pytest.fixture
def rigged(tmp_path, bundle_copy, monkeypatch):
    return Rigged(tmp_path, bundle_copy, monkeypatch)


def test_a_better_film_is_kept_and_later_teaching_refines_again_until_told_not_to(rigged):
    plain, _ = rigged.teach([0, 1, 2])
    answer, refined = rigged.teach([], refine=True)
    assert (refined, rigged.tuned_on) == (True, [[0, 0, 0, 1, 1, 1, 2, 2, 2]])
    assert answer.scores["1"] > plain.scores["1"]
    assert (rigged.teach([]), len(rigged.tuned_on)) == ((answer, True), 1)
    assert rigged.teach([], refine=False) == (plain, False)
    rigged.teach([], refine=True)
    assert (rigged.teach([3])[1], len(rigged.tuned_on)) == (True, 3)


def test_a_worse_film_is_dropped_and_the_wish_to_refine_stays(rigged, monkeypatch):
    rigged.spoilt = False
    monkeypatch.setattr(refining, "LEAST_GAIN", 0)  # so that it is tried however good teaching is
    plain = rigged.teach([0, 1, 2])
    assert (rigged.teach([], refine=True), len(rigged.tuned_on)) == (plain, 1)
    assert index_of(rigged.path)["refine"] is True


def test_what_cannot_be_refined_is_taught_with_a_warning(rigged, tiny_bundle, caplog):
    with caplog.at_level(logging.WARNING):
        assert rigged.teach([1], refine=True)[1] is False
        assert "needs two objects" in caplog.text
        rigged.bundle = tiny_bundle
        assert rigged.teach([0, 2])[1] is False
        assert "without --fine-tuning" in caplog.text
