"""The host's loop from photos to answers, on graphs that go by hue."""

from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from fewshot_mobile import FsmError
from fewshot_mobile.runtime.finding.boxes import overlap
from fewshot_mobile.runtime.finding.graphs import CELLS, LOCATE, VERIFY
from fewshot_mobile.runtime.finding.views import MOST_PHOTOS
from fewshot_mobile.runtime.naming.graphs import EVIDENCE, JUDGE
from fewshot_mobile.runtime.naming.namer import Namer
from tests.naming.hues import GRAPHS, SHORTLIST, Taught, Thing, photo

STRANGER = 10


@pytest.fixture(scope="module")
def three():
    return Taught(3)


def named(scores):
    best = scores.probabilities.argmax()
    return best if scores.match[best] >= 0.5 else None


def assert_boxed(scores, thing):
    x, y, width, height = scores.boxes[thing.hue]
    assert overlap(np.array([x, y, x + width, y + height]), thing.corners) > 0.7


def assert_sane(scores):
    assert scores.probabilities.sum() == pytest.approx(1)
    for shares in (scores.probabilities, scores.match, scores.kept, scores.boxes):
        assert ((shares >= 0) & (shares <= 1)).all()


def test_one_thing_is_named_and_boxed_after_one_look():
    taught = Taught(3)
    thing = Thing(1, x=130, y=20, side=50)
    scores = taught.name(photo(thing))
    assert named(scores) == 1
    assert_boxed(scores, thing)
    assert taught.bundle.calls == {"trunk": 2, CELLS: 2, "classifier": 1, LOCATE: 1, VERIFY: 1, JUDGE: 1}


@pytest.mark.parametrize("things", [[], [Thing(STRANGER)]])
def test_nothing_taught_gets_no_name(three, things):
    scores = three.name(photo(*things))
    assert_sane(scores)
    assert scores.match.max() < 0.5


def test_a_dim_photo_is_levelled_first(three):
    assert named(three.name(photo(Thing(2)).point(lambda value: value // 4))) == 2


@pytest.mark.parametrize(("large", "small"), [(0, 2), (2, 0)])
def test_of_two_things_the_prominent_one_is_named_and_both_are_seen(three, large, small):
    things = [Thing(large, x=80, y=35, side=80), Thing(small, x=10, y=90, side=45)]
    scores = three.name(photo(*things))
    assert named(scores) == large
    assert scores.probabilities[large] > 0.9
    assert scores.probabilities[small] == pytest.approx(0.1 * scores.match[small] * scores.probabilities[large])
    assert (scores.match > 0.5).tolist() == [True, False, True]
    for thing in things:
        assert_boxed(scores, thing)


def test_a_small_taught_thing_is_named_beside_a_large_stranger(three):
    assert named(three.name(photo(Thing(STRANGER, x=80, y=25, side=100), Thing(1, x=10, y=90, side=40)))) == 1


def test_with_more_objects_than_a_shortlist_holds_each_can_be_named():
    taught = Taught(2 * SHORTLIST + 1)
    for hue in range(2 * SHORTLIST + 1):
        (look,) = taught.looks(photo(Thing(hue)))
        scores = taught.name(photo(Thing(hue)))
        assert_sane(scores)
        assert (named(scores), look.shortlist[0], len(look.shortlist)) == (hue, hue, SHORTLIST)
        assert np.delete(scores.probabilities, look.shortlist).max() < scores.probabilities[look.shortlist].min()
        assert np.delete(scores.match, look.shortlist).max() < 1e-4


def test_a_shortlist_whose_views_fill_several_blocks_keeps_its_order():
    taught = Taught(3, shots=MOST_PHOTOS)
    assert [named(taught.name(photo(Thing(hue)))) for hue in range(3)] == [0, 1, 2]
    assert taught.bundle.calls[VERIFY] == 3 * 3


def test_one_object_with_one_photo_is_told_from_a_stranger():
    taught = Taught(1, shots=1)
    own, stranger = (taught.name(photo(Thing(hue))) for hue in (0, STRANGER))
    assert (named(own), named(stranger)) == (0, None)
    assert own.probabilities.tolist() == stranger.probabilities.tolist() == [1]


def test_the_evidence_has_a_row_for_each_object_and_then_zeros(three):
    thing = Thing(2)
    (look,) = three.looks(photo(thing))
    assert not look.evidence[3:].any()
    first, second = (dict(zip(EVIDENCE, row, strict=True)) for row in look.evidence[:2])
    assert [first[name] for name in ("present", "photos", "objects", "balance")] == [1, 2, 3, 0.25]
    assert first["area"] == pytest.approx((thing.corners[2:] - thing.corners[:2]).prod(), rel=0.2)
    assert all(first[name] < second[name] for name in ("whole", "local", "portrait", "nearest"))
    assert all(first[name] > second[name] for name in ("peak", "odds", "heat", "best_heat"))


def test_a_photo_of_none_of_these_vetoes_only_what_is_like_it(three):
    taught = Taught(3, none=[STRANGER])
    assert taught.name(photo(Thing(STRANGER))).kept.max() < 0.01
    assert taught.name(photo(Thing(1))).match[1] == pytest.approx(three.name(photo(Thing(1))).match[1], abs=1e-3)
    assert three.name(photo(Thing(STRANGER))).kept.tolist() == [1, 1, 1]


def test_a_veto_lowers_the_match_and_leaves_the_scores(three):
    plain, doubted = (taught.name(photo(Thing(1))) for taught in (three, Taught(3, none=[1])))
    assert doubted.kept[1] < 0.7
    assert doubted.match == pytest.approx(plain.match * doubted.kept, abs=1e-5)
    assert doubted.probabilities == pytest.approx(plain.probabilities, abs=1e-5)


def test_an_object_that_is_vetoed_outright_keeps_the_box_of_its_look(three):
    picture = photo(Thing(STRANGER))
    namer = Namer(three.bundle.manifest, three.bundle.run)
    glance, looks = namer.examine(three.adaptation, picture)
    kept = namer._kept(np.float32([0, 0, 0, -50]), np.zeros(3, np.float32), objects=3)
    assert kept == pytest.approx(1 / (1 + np.exp(12)))
    vetoed = namer.decide(glance, [replace(look, kept=kept) for look in looks])
    assert vetoed.boxes.tolist() == namer.decide(glance, looks).boxes.tolist()


def test_a_photo_of_none_of_these_that_has_no_portrait_still_vetoes():
    taught = Taught(2, none=[7] * MOST_PHOTOS + [STRANGER])
    assert len(taught.adaptation.finder["counts"]) == 2 + MOST_PHOTOS
    assert taught.name(photo(Thing(STRANGER))).kept.max() < 0.01
    assert named(taught.name(photo(Thing(0)))) == 0


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (20_000, 1), (3, 5000)])
def test_tiny_and_very_long_photos_are_answered(three, size):
    scores = three.name(photo(Thing(1, 0, 0, max(size)), size=size))
    assert_sane(scores)


@pytest.mark.parametrize(
    ("graph", "output"),
    [
        ("classifier", "local"),
        (LOCATE, "heat"),
        (CELLS, "portrait"),
        (VERIFY, "boxes"),
        (JUDGE, "logits"),
        (JUDGE, "certainty"),
    ],
)
def test_numbers_that_are_not_finite_get_a_message(monkeypatch, graph, output):
    taught = Taught(2)
    sound = GRAPHS[graph]
    monkeypatch.setitem(
        GRAPHS, graph, lambda tensors: sound(tensors) | {output: np.nan * np.array(sound(tensors)[output])}
    )
    with pytest.raises(FsmError, match="not finite"):
        taught.name(photo(Thing(0)))


def test_a_stored_state_answers_as_the_one_that_was_learned():
    taught = Taught(3, none=[STRANGER])
    before = taught.name(photo(Thing(1)))
    taught.adaptation = taught.learner.restore(taught.adaptation.encode(), objects=3, none_photos=1)
    np.testing.assert_equal(vars(taught.name(photo(Thing(1)))), vars(before))


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.pop("finder.portraits"),
        lambda state: state.pop("gallery.basis"),
        lambda state: state.update({"finder.portraits": state["finder.portraits"][1:]}),
        lambda state: state.update({"gallery.weights": state["gallery.weights"][1:]}),
        lambda state: state.update({"finder.counts": state["finder.counts"] + np.float32([1, -1, 0])}),
        lambda state: state.update({"finder.counts": state["finder.counts"] * np.float32([2, 0, 1])}),
        lambda state: state.update({"gallery.spread": state["gallery.spread"] * np.nan}),
    ],
)
def test_a_state_that_does_not_fit_is_not_used(three, damage):
    state = safetensors.numpy.load(three.adaptation.encode())
    assert three.learner.restore(safetensors.numpy.save(state), 3, 0)
    damage(state)
    assert three.learner.restore(safetensors.numpy.save(state), 3, 0) is None
