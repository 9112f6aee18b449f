"""The host's loops of `head:graph` with the focus head's graphs, held to the focus head in float64."""

import dataclasses

import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

from fewshot_mobile.models.focus.head_graphs import Sizes
from fewshot_mobile.models.focus.head_steps import inverse_root
from fewshot_mobile.runtime.bundle.manifest_checks import parse_manifest
from fewshot_mobile.runtime.heads import focus
from fewshot_mobile.runtime.heads.protocol import ANY_SIZE, NONE
from fewshot_mobile.runtime.heads.registry import head_of
from fewshot_mobile.runtime.naming import head_evidence
from fsm_export.checks.parity import check_graph_head
from tests.conformance.make_graph_head import FOLDER, SIZES
from tests.runtime.graph_heads import GraphsInTorch, made_up_features, made_up_settings

SETTINGS = made_up_settings()


@pytest.fixture(scope="module")
def graphs():
    return GraphsInTorch(SETTINGS, SIZES)


@pytest.fixture(scope="module")
def head(graphs):
    return head_of(graphs.manifest, graphs.run)


def assert_same_answers(head, taught, labels, asked, within=1e-4):
    state, reference = head.fit(taught, labels), focus.fit(taught, labels, SETTINGS)
    for photo in asked:
        found, wanted = head.score(state, photo), focus.score(reference, photo, SETTINGS)
        for part, value in dataclasses.asdict(wanted).items():
            np.testing.assert_allclose(getattr(found, part), value, atol=within, err_msg=part)
    return state


@settings(max_examples=25, deadline=None, derandomize=True)
@given(counts=st.lists(st.integers(1, 5), min_size=1, max_size=7), none=st.integers(0, 4), seed=st.integers(0, 99))
def test_any_task_in_any_order_gets_the_focus_heads_answers(head, counts, none, seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation([*np.repeat(range(len(counts)), counts), *[NONE] * none]).tolist()
    taught = made_up_features(rng, SIZES, len(labels))
    state = assert_same_answers(head, taught, labels, made_up_features(rng, SIZES, 2))
    shapes = head.state_shapes({}, len(counts), none)
    assert shapes.pop("whole_basis") == (ANY_SIZE, SIZES.whole)
    assert {name: value.shape for name, value in state.items() if name != "whole_basis"} == shapes


@pytest.mark.parametrize("objects", [1, 2, 3, 4, 7])
def test_objects_that_are_the_same_photo_tie(head, objects):
    taught, asked = made_up_features(np.random.default_rng(0), SIZES, 2)
    assert_same_answers(head, [taught] * objects, list(range(objects)), [asked, taught], within=2e-3)


def test_blocks_of_the_shipped_size_and_far_more_photos_than_dimensions():
    sizes, rng = Sizes(whole=40, cells=9, local=12), np.random.default_rng(0)
    graphs = GraphsInTorch(SETTINGS, sizes)
    labels = [*[0] * 150, *np.repeat(range(1, 40), 3).tolist(), NONE]
    taught, asked = made_up_features(rng, sizes, len(labels)), made_up_features(rng, sizes, 2)
    assert_same_answers(head_of(graphs.manifest, graphs.run), taught, labels, asked)


def test_the_judge_is_given_the_same_evidence_by_either_head(graphs, head):
    *taught, asked = made_up_features(np.random.default_rng(0), SIZES, 9)
    labels = [0, 0, 1, 2, 2, 2, NONE, NONE]
    found, wanted = (
        head_evidence.compare(each, each.fit(taught, labels), asked) for each in (head, focus.FocusHead(SETTINGS))
    )
    np.testing.assert_allclose(found, wanted, atol=1e-4)
    assert head_evidence.is_given(graphs.manifest)
    without_veto = msgspec.structs.replace(graphs.manifest.head, settings={})
    assert not head_evidence.is_given(msgspec.structs.replace(graphs.manifest, head=without_veto))


def test_elimination_holds_at_the_worst_condition_that_a_block_can_have():
    """A residual is at most 2 long, and the ridge is at least its floor."""
    rows = torch.nn.functional.normalize(1 + 0.01 * torch.randn(32, 64, generator=torch.Generator().manual_seed(0)))
    gram = 4 * rows @ rows.T + focus.RIDGE_FLOOR * torch.eye(32)
    (root,) = inverse_root(gram[None], torch.eye(32)).double()
    torch.testing.assert_close(root @ gram.double() @ root.T, torch.eye(32).double(), atol=5e-3, rtol=0)


def test_the_conformance_data_is_what_this_head_does(graphs):
    manifest = parse_manifest((FOLDER / "manifest.json").read_bytes(), FOLDER)
    golden, given_inputs = load_file(FOLDER / manifest.golden), []

    def run(graph, tensors):
        given_inputs.extend(tensors[name].ravel() for name in manifest.graphs[graph].input_shapes)
        return graphs.run(graph, tensors)

    assert (manifest.head, manifest.graphs) == (graphs.manifest.head, graphs.manifest.graphs)
    assert check_graph_head("PyTorch", run, manifest, golden).passed
    np.testing.assert_allclose(np.concatenate(given_inputs), golden["calls.inputs"], atol=1e-4)
