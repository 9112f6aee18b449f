"""Holds the Python runtime to finding.json. README.md gives its form."""

import copy

import pytest

from tests.conformance import test_conformance
from tests.conformance.finding_answers import ANSWERS, answer
from tests.conformance.test_conformance import data, each

FINDING = data("finding")


def assert_close(found, expected):
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "case"),
    [pytest.param(kind, case, id=f"{kind}: {case['why']}") for kind in ANSWERS for case in FINDING[kind]],
)
def test_the_finder_follows_the_shared_rules(kind, case):
    for name, found in answer(kind, case).items():
        assert_close(found, case[name])


@each("finding", "manifests")
def test_a_manifest_with_a_finder_is_accepted_or_refused(case):
    changes = copy.deepcopy(FINDING["finder"]) + case["changes"]
    test_conformance.test_a_manifest_is_accepted_or_refused(case | {"bundle": "bundle", "changes": changes})
