"""What a host may assume of the judge, whatever its weights."""

import copy
import math

import pytest
import torch

from fewshot_mobile.models.namer.judge import CROWDING, Judge
from fewshot_mobile.runtime.naming.graphs import EVIDENCE

ROWS = 10
COUNTS = [1, 2, 5, ROWS]


@pytest.fixture(scope="module")
def judge():
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        judge = Judge().requires_grad_(False).eval()
        for weights in judge.parameters():
            weights += 0.1 * torch.randn_like(weights)
    return judge


def evidence_of(objects, rows=ROWS):
    """[1, rows, EVIDENCE]."""
    of_the_look = {"present": 1, "objects": objects, "balance": 0.3, "area": 0.2}
    evidence = torch.zeros(1, rows, len(EVIDENCE))
    evidence[0, :objects] = -torch.rand(objects, len(EVIDENCE), generator=torch.Generator().manual_seed(0))
    evidence[0, :objects, EVIDENCE.index("photos")] = torch.arange(objects) + 1
    for name, value in of_the_look.items():
        evidence[0, :objects, EVIDENCE.index(name)] = value
    return evidence


@pytest.mark.parametrize("objects", COUNTS)
def test_padding_changes_nothing(judge, objects):
    for padded, bare in zip(judge(evidence_of(objects)), judge(evidence_of(objects, rows=objects)), strict=True):
        assert padded.isfinite().all()
        torch.testing.assert_close(padded[:, :objects], bare, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("objects", COUNTS)
def test_the_order_of_the_rows_changes_nothing(judge, objects):
    order = [*reversed(range(objects)), *range(objects, ROWS)]
    evidence = evidence_of(objects)
    for shuffled, plain in zip(judge(evidence[:, order]), judge(evidence), strict=True):
        torch.testing.assert_close(shuffled[:, :objects], plain[:, order][:, :objects], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("objects", [1, 3])
@pytest.mark.parametrize("distance", [-6.9, 0.7], ids=["the very photo", "its opposite"])
def test_the_most_extreme_distances_give_finite_verdicts(judge, objects, distance):
    evidence = evidence_of(objects)
    for name in ("whole", "local", "portrait", "nearest", "neighbour"):
        evidence[0, 0, EVIDENCE.index(name)] = distance
    assert all(output[:, :objects].isfinite().all() for output in judge(evidence))


def test_a_look_is_judged_alone_as_in_a_batch(judge):
    looks = [evidence_of(objects) for objects in COUNTS]
    alone = [torch.cat(outputs) for outputs in zip(*map(judge, looks), strict=True)]
    torch.testing.assert_close(list(judge(torch.cat(looks))), alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("objects", [48, 100, 5000])
def test_beyond_the_sizes_that_it_learns_from_the_odds_fall_with_the_number_of_objects(judge, objects):
    judge = copy.deepcopy(judge)
    judge.shifts.fill_(1)
    usual, many = evidence_of(1), evidence_of(1)
    usual[0, 0, EVIDENCE.index("objects")] = 24
    many[0, 0, EVIDENCE.index("objects")] = objects
    fall = judge(usual)[1][0, 0] - judge(many)[1][0, 0]
    assert float(fall) == pytest.approx(CROWDING * math.log(objects / 24), abs=1e-3)


def test_every_object_on_the_shortlist_counts_in_how_alike_the_taught_things_are():
    judge = Judge().requires_grad_(False)
    judge.known.weight[0, -1] = 1
    unlike = evidence_of(4)
    unlike[0, :4, EVIDENCE.index("local")] = torch.tensor([-1.0, 9, 9, 9])  # The others are no rivals.
    alike = unlike.clone()
    alike[0, 3, EVIDENCE.index("neighbour")] -= 2
    assert float(judge(unlike)[1][0, 0] - judge(alike)[1][0, 0]) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("balance", "best"), [(0.25, 0), (0.7, 1)], ids=["a thing", "a drawing"])
def test_the_closer_look_outranks_the_head_except_for_drawings(balance, best):
    evidence = evidence_of(2)
    columns = {"whole": [-1.5, -1.7], "local": [-1.5, -1.7], "portrait": [-3, -1], "balance": [balance] * 2}
    for name, values in columns.items():
        evidence[0, :2, EVIDENCE.index(name)] = torch.tensor(values)
    assert int(Judge()(evidence)[0].argmax()) == best
