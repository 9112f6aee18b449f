"""A part of one thing must not pass for another, and a thing that lies on another must keep its name."""

import numpy as np

from fewshot_mobile.runtime.finding.finder import Finder
from fewshot_mobile.runtime.finding.graphs import QUARTERS
from fewshot_mobile.runtime.finding.looks import Look, with_claims
from tests.finding.painted import MANIFEST, Graphs

WHOLE = (0, 0, 100, 100)
INSIDE = (10, 10, 40, 40)
BESIDE = (110, 10, 140, 40)


def look(box, *odds):
    return Look(np.float32(odds), np.float32([box] * len(odds)))


def announced(*looks, sought=(0, 1)):
    state = {"views": np.zeros((2 * QUARTERS, 3), np.float32), "counts": np.float32([QUARTERS] * 2)}
    finder = Finder(MANIFEST, Graphs().run, state, sought)
    hits = [hit for each in with_claims(looks) for hit in finder.hits_of(each, np.full(len(sought), 2.0))]
    return sorted(hit.label for hit in hits if hit.odds >= 0)


def test_a_part_that_resembles_a_look_alike_is_not_announced():
    assert announced(look(INSIDE, 2, 3)) == [1]
    assert announced(look(WHOLE, 6, 0), look(INSIDE, 2, 3)) == [0]
    assert announced(look(INSIDE, 2, 3), look(WHOLE, 6, 0)) == [0]


def test_the_whole_claims_its_part_even_when_it_is_not_sought():
    assert announced(look(WHOLE, 6, 0), look(INSIDE, 2, 3), sought=[1]) == []


def test_a_look_alike_beside_it_is_announced():
    assert announced(look(WHOLE, 6, 0), look(BESIDE, 2, 3)) == [0, 1]


def test_a_small_thing_on_a_large_one_keeps_its_name():
    assert announced(look(WHOLE, 9, -5), look(INSIDE, -4, 3)) == [0, 1]


def test_a_doubtful_whole_claims_nothing():
    (_, part) = with_claims([look(WHOLE, 0.5, -3), look(INSIDE, -1, -0.5)])
    assert part.claim == -np.inf
    assert with_claims([]) == []
