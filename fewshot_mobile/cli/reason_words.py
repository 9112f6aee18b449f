"""Why a photo got no name, as `fsm predict` prints and draws it."""

from fewshot_mobile.runtime.results import Prediction


def why_not(prediction: Prediction) -> str:
    """Says "none of these" only of a photo that could be judged."""
    match prediction.reason:
        case "dark":
            return "too dark to tell"
        case "blurred":
            return "too blurred to tell"
        case "ambiguous":
            return f"unsure between {prediction.best} and {list(prediction.scores)[1]}"
        case "vetoed":
            return "none of these, like a photo taught with --none"
        case "unfamiliar" | None:
            return "none of these"
