import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fewshot_mobile import FsmError
from fewshot_mobile.cli.calibrate import parse_percent
from fewshot_mobile.runtime.calibration.choice import Matches, choose, least_percent, strangers_needed

MATCH = st.floats(0, 1, width=32)


@pytest.mark.parametrize(
    ("typed", "percent"),
    [("5", "5"), ("5%", "5"), (" 5\u00a0% ", "5"), ("0,5", "0.5"), ("0.5%", "0.5"), (".5", "0.5"), ("10.", "10")],
)
def test_a_percentage_is_read_as_people_type_it(typed, percent):
    assert parse_percent(typed) == Fraction(percent)


@pytest.mark.parametrize("typed", ["", "%", "0", "0,0%", "-5", "100", "250", "five", "nan", "inf", "1/20", "1,2,3"])
def test_anything_else_is_refused(typed):
    with pytest.raises(FsmError, match="--false-alarms"):
        parse_percent(typed)


def test_the_strangers_that_a_goal_needs():
    assert [strangers_needed(Fraction(goal)) for goal in ("10", "5", "3", "1", "0.1", "99")] == [9, 19, 33, 99, 999, 1]
    for count in range(1, 300):
        assert strangers_needed(parse_percent(f"{least_percent(count):g}")) <= count


def test_it_takes_the_middle_of_the_gap_above_the_strangers_that_must_be_refused():
    matches = Matches(right=[0.1, 0.4, 0.9], wrong=[], strangers=[0.7, 0.2, *[0] * 17])
    assert [choose(matches, Fraction(goal)) for goal in (5, 9, 10, 15)] == [0.8, 0.8, 0.3, 0.05]


def test_neighbouring_matches_are_still_told_apart_and_equal_ones_are_not():
    assert choose(Matches([1.0], [], [math.nextafter(1, 0)]), Fraction(50)) == 1
    assert choose(Matches([1.0], [], [1.0]), Fraction(50)) is None
    assert choose(Matches([], [0.9], [0.1]), Fraction(50)) is None


@given(st.lists(MATCH), st.lists(MATCH, min_size=10), st.integers(10, 99))
def test_the_choice_meets_the_goal(right, strangers, percent):
    chosen = choose(Matches(right, [], strangers), Fraction(percent))
    assume(chosen is not None)
    assert 0 < chosen <= max(right)
    assert sum(match >= chosen for match in strangers) <= len(strangers) * percent / 100


@pytest.mark.parametrize("count", [19, 59, 199])
def test_new_strangers_get_names_at_about_the_goal(count):
    rng, right = np.random.default_rng(0), np.linspace(0, 1, 1001).tolist()
    # Uniform matches, so a strictness s lets through 1 - s of new strangers.
    chosen = [choose(Matches(right, [], rng.random(count).tolist()), Fraction(5)) or 1 for _ in range(1000)]
    assert 1 - np.mean(chosen) == pytest.approx(0.05, abs=0.004)
