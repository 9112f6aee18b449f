"""The ways to run a model in PyTorch on a set's photos."""

from fewshot_mobile.evaluation.results import Request
from fewshot_mobile.models.base import Model
from fewshot_mobile.models.classifier import as_classifier
from fewshot_mobile.models.finder.model import FinderModel
from fewshot_mobile.models.learners import Learner, PhotoLearner, RuntimeLearner
from fewshot_mobile.models.remembering import Memory, RememberingBundle


def learner_for(model: Model) -> PhotoLearner:
    """The model's own forward pass, which ends at its head."""
    refusal = "this model generates views and does not classify; evaluate it with --protocol views"
    return PhotoLearner(as_classifier(model, refusal))


def as_users_meet_it(head: PhotoLearner, request: Request, memory: Memory | None = None) -> Learner:
    """`head` itself, if that is all that the runtime runs or all that was asked for."""
    if request.head_alone or not isinstance(head.model, FinderModel):
        return head
    return RuntimeLearner(RememberingBundle(head.model, memory=memory))
