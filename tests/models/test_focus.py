import numpy as np
import pytest
import torch

from fewshot_mobile.models.focus.model import FocusModel
from fewshot_mobile.models.store import load_model
from fewshot_mobile.runtime.bundle.opening import Bundle
from fewshot_mobile.runtime.heads import focus, whitening

TOYS = [150, 151, 152]


def test_a_new_generator_gives_the_identity(model, see):
    assert not FocusModel(model.config, model.pretrained).film(see(TOYS, [0])[0].summary).any()


def test_the_order_of_the_context_does_not_matter(model, see):
    (context, labels), (targets, _) = see(TOYS, [0, 1, 2]), see(TOYS, [5])
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))
    first = model.predict(model.adapt(context, labels), targets).logits
    second = model.predict(model.adapt(context.select(order), labels[order]), targets).logits
    torch.testing.assert_close(first, second, atol=2e-3, rtol=0)


def test_a_target_alone_scores_as_it_does_in_a_batch(model, see):
    adaptation, (targets, _) = model.adapt(*see(TOYS, [0, 1, 2])), see(TOYS, [5])
    alone = model.predict(adaptation, targets.select(slice(1, 2))).logits
    torch.testing.assert_close(alone, model.predict(adaptation, targets).logits[1:2], atol=2e-3, rtol=0)


def test_film_differs_between_tasks_and_changes_the_exported_classifier(tiny_bundle):
    from fewshot_mobile.data.toys import ToyPhoto
    from fewshot_mobile.runtime.photos.images import prepare

    bundle = Bundle.open(tiny_bundle)

    def trunk(toy, view):
        return bundle.run("trunk", {"photo": prepare(ToyPhoto(toy, view).open(), bundle.manifest.photo.size)[None]})

    def film(toys):
        embeddings = [bundle.run("set_encoder", trunk(toy, view))["embedding"] for toy in toys for view in range(3)]
        return bundle.run("film_generator", {"task": np.mean(embeddings, 0)})["film"]

    first, second = film([150, 151]), film([152, 153])
    assert np.abs(first - second).max() > 0.01
    one, other = (bundle.run("classifier", trunk(154, 0) | {"film": each})["local"] for each in (first, second))
    assert np.linalg.norm(one - other) > 0.01 * np.linalg.norm(one)


def test_an_unfamiliar_task_gets_the_shared_film(model):
    generator = model.film_generator
    near = torch.cat([generator.anchors[:1], torch.zeros(1, 40)], 1)
    assert generator.familiarity(near) == 1
    assert (generator(near + 1000) - generator.shared).norm() < 1e-3 * (generator(near) - generator.shared).norm()


@pytest.mark.parametrize("film", ["shared", "off"])
def test_ablations_give_every_task_the_same_film(tiny_model, see, film):
    model = load_model(tiny_model, film=film).model
    first, second = (model.film(see([toy], [0, 1])[0].summary) for toy in TOYS[:2])
    assert torch.equal(first, second)
    assert bool(first.any()) == (film == "shared")


@pytest.mark.parametrize(
    "labels",
    [[0], [0, 0, 0], [0, 1], [0, 0, 1, 1, 2, -1, -1], [number % 5 for number in range(36)]],
    ids=["one photo", "one object", "one shot", "uneven with none", "more photos than dimensions"],
)
def test_the_numpy_head_is_the_twin_of_the_trained_one(model, see, labels):
    film, settings = model.film_generator.shared, model.head.settings()
    taught = model.classifier(see([150, 151, 152, 153, 154, 155], range(6))[0], film).select(slice(len(labels)))
    asked = model.classifier(see(TOYS, [9])[0], film)
    comparison = model.head.compare(model.head.fit(taught, torch.tensor(labels)), asked)

    def rows(features):
        parts = features._asdict().items()
        return [{name: part[row : row + 1].numpy() for name, part in parts} for row in range(len(features.whole))]

    state = focus.fit(rows(taught), labels, settings)
    for row, features in enumerate(rows(asked)):
        answer = focus.score(state, features, settings)
        np.testing.assert_allclose(answer.probabilities, comparison.logits.softmax(1)[row], atol=2e-3)
        np.testing.assert_allclose(answer.match, model.head.match(comparison)[row], atol=2e-3)
        np.testing.assert_allclose(answer.boxes, model.head.boxes(comparison)[row], atol=2e-3)


@pytest.mark.parametrize("photos", [4, 20])
def test_whitening_inverts_the_ridged_scatter(photos):
    residuals = np.random.default_rng(0).normal(size=(photos, 8))
    ridge = 0.5 * (residuals**2).sum() / photos + focus.RIDGE_FLOOR
    basis = whitening.basis_of(residuals, 0.5)
    expected = ridge * np.linalg.inv(residuals.T @ residuals + ridge * np.eye(8))
    np.testing.assert_allclose(np.eye(8) - basis.T @ basis, expected, atol=1e-5)
