import numpy as np
import pytest

from fewshot_mobile.runtime.finding.graphs import QUARTERS
from fewshot_mobile.runtime.heads.maths import log_distance, unit
from fewshot_mobile.runtime.heads.protocol import ANY_SIZE
from fewshot_mobile.runtime.naming import gallery


def finder_of(*rows):
    return {
        "portraits": unit(np.float32(np.concatenate(rows))),
        "counts": np.float32([QUARTERS * len(r) for r in rows]),
    }


def random_rows(*counts, size=8):
    rng = np.random.default_rng(0)
    return [rng.normal(size=size) + 0.3 * rng.normal(size=(count, size)) for count in counts]


def distances(finder, objects, portrait):
    return gallery.compare(gallery.fit(finder, objects), finder, unit(np.float32([portrait])))


@pytest.mark.parametrize("counts", [(3, 4, 1), (24, 24, 1)], ids=["few portraits", "more than their size"])
def test_distances_are_cosines_under_the_ridged_scatter_of_the_objects(counts):
    finder = finder_of(*random_rows(*counts))
    groups = np.split(finder["portraits"].astype(float), np.cumsum(counts)[:-1])
    residuals = np.concatenate([group - group.mean(0) for group in groups[:2]])
    ridge = gallery.RIDGE * (residuals**2).sum(1).mean() + 1e-3
    whiten = np.linalg.cholesky(np.linalg.inv(residuals.T @ residuals + ridge * np.eye(8)))
    portrait = unit(np.arange(8.0))
    found = distances(finder, 2, portrait)
    to_mean = [unit(group.mean(0) @ whiten) @ unit(portrait @ whiten) for group in groups]
    assert found.to_mean == pytest.approx(log_distance(np.array(to_mean)), abs=1e-3)
    assert found.to_nearest == pytest.approx([log_distance((group @ portrait).max()) for group in groups], abs=1e-4)


def test_what_varies_within_an_object_counts_for_less():
    """The last value is the light. The asked portrait is of the first thing, in the light of the second."""
    finder = finder_of([[1, 0.3, -0.6], [1, 0.3, 0], [1, 0.3, -1.2]], [[1, -0.3, 0.6], [1, -0.3, 1.2], [1, -0.3, 0.9]])
    to_mean, to_nearest = distances(finder, 2, [1, 0.3, 1.2])
    assert (to_mean.argmin(), to_nearest.argmin()) == (0, 1)


def test_photos_of_none_of_these_change_nothing_for_the_objects():
    rows = random_rows(3, 4, 1, 1)
    plain, with_none = (gallery.fit(finder_of(*each), 2) for each in (rows[:2], rows))
    for name, value in plain.items():
        np.testing.assert_allclose(with_none[name][: len(value)], value, atol=1e-6)


def test_one_object_whose_portraits_are_all_alike_is_no_special_case():
    finder = finder_of([[1, 2, 3]] * 3)
    state = gallery.fit(finder, 1)
    assert state["spread"] == pytest.approx(np.log(gallery.SPREAD_FLOOR))
    assert state["neighbour"] == pytest.approx(log_distance(np.zeros(1)))
    assert np.isfinite(distances(finder, 1, [1, 2, 3])).all()


def test_each_of_many_objects_has_its_nearest_other_as_its_neighbour():
    finder = finder_of(*random_rows(*[1] * 600))
    alike = finder["portraits"] @ finder["portraits"].T - 2 * np.eye(600)
    assert gallery.fit(finder, 600)["neighbour"] == pytest.approx(log_distance(alike.max(1)), abs=1e-4)


def test_the_state_has_the_shapes_that_a_reader_expects():
    state = gallery.fit(finder_of(*random_rows(3, 4, 1)), 2)
    shapes = gallery.state_shapes({"portraits": (ANY_SIZE, 8), "counts": (3,)}, 2)
    assert {name: value.shape for name, value in state.items()} == shapes | {"basis": (7, 8)}
