"""Why a name was withheld."""

from dataclasses import replace

from PIL import Image

from fewshot_mobile.runtime.coaching import quality
from fewshot_mobile.runtime.heads.protocol import Scores
from fewshot_mobile.runtime.results import Prediction, Reason

# tests/conformance/rules.json states these.
VETOED_BELOW = 0.5
CLOSE_FROM = 0.25
"""The runner-up's score, from which two objects are too close to call."""
PLAUSIBLE_FROM = 0.1
"""With a lower match, a photo is no more like the best object than a stranger is, however close the runner-up."""


def explained(prediction: Prediction, scores: Scores, image: Image.Image) -> Prediction:
    return prediction if prediction.label is not None else replace(prediction, reason=_reason(scores, image))


def _reason(scores: Scores, image: Image.Image) -> Reason:
    """The first that holds."""
    look = quality.measure(image)
    best = int(scores.probabilities.argmax())
    if look.is_dark:
        return "dark"
    if scores.kept is not None and scores.kept[best] < VETOED_BELOW:
        return "vetoed"
    if look.is_blurred:
        return "blurred"
    has_close_rival = (scores.probabilities >= CLOSE_FROM).sum() > 1
    return "ambiguous" if has_close_rival and scores.match[best] >= PLAUSIBLE_FROM else "unfamiliar"
