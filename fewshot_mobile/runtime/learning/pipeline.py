"""The one way through learning: describe the teaching set, refine if asked, adapt, review."""

from dataclasses import dataclass

from fewshot_mobile.runtime.coaching import coach
from fewshot_mobile.runtime.coaching.review import held_out_scores
from fewshot_mobile.runtime.heads.protocol import Head
from fewshot_mobile.runtime.learning import refining
from fewshot_mobile.runtime.learning.adaptation import Adaptation
from fewshot_mobile.runtime.learning.learner import DescribedSet, Learner
from fewshot_mobile.runtime.learning.teaching_set import TeachingSet
from fewshot_mobile.runtime.results import Advice, Progress


@dataclass(frozen=True)
class Outcome:
    adaptation: Adaptation
    is_refined: bool
    advice: tuple[Advice, ...]


def learn(learner: Learner, teaching_set: TeachingSet, progress: Progress, *, refine: bool) -> Outcome:
    amortized = learner.describe(teaching_set, progress)
    refined = refining.refine(learner, amortized, progress) if refine else None
    adaptation = learner.adapt(refined or amortized, progress)
    # From the amortized features, since refining has seen the photos that a review holds out.
    advice = _review(learner.head, amortized)
    return Outcome(adaptation, refined is not None, advice)


def _review(head: Head, described: DescribedSet) -> tuple[Advice, ...]:
    """Advice on the photos that were just taught, and on their objects."""
    taught = described.teaching_set
    new = {place: photo.just_taught_as for place, photo in enumerate(taught.photos) if photo.just_taught_as}
    if not new:
        return ()
    scores = held_out_scores(head, described.features, taught.labels)
    return tuple(coach.review_advice(taught.names, taught.labels, scores, new))
