"""What `fsm train` says at its end: what it saved, and whether that is any better than its start."""

from pathlib import Path

from fewshot_mobile.cli import console, differences
from fewshot_mobile.evaluation import comparison
from fewshot_mobile.training.checkpoint import Position
from fewshot_mobile.training.rematch import MOST_TASKS, Comparison
from fewshot_mobile.training.runs import Outcome


def say_outcome(outcome: Outcome, out: Path) -> None:
    position = outcome.position
    start = str(position.recipe.start)
    console.say(_saved(position, out))
    if outcome.is_unchanged:
        console.say(f"{out} is no better than {start}, and gives the same answers.")
    elif outcome.comparisons is not None:
        for each in outcome.comparisons:
            _say_comparison(each, str(out), start)
        if not outcome.comparisons:
            console.say(f"No classes could be held out, so nothing shows that {out} is better than {start}.")
        if min((len(each.pairs) for each in outcome.comparisons), default=0) < MOST_TASKS:
            console.remark(f"For a longer test: fsm evaluate {out} --against {start} --data DIR")


def _saved(position: Position, out: Path) -> str:
    best = position.best
    assert best is not None
    result = f"loss {best.loss:.3g}" if best.accuracy is None else f"{100 * best.accuracy:.1f}%"
    if position.best_episodes:
        return f"Saved {out}: {result} on validation after {position.best_episodes} of {position.episodes} episodes."
    return (
        f"Saved {out} as it was before training: none of {position.episodes} episodes "
        f"improved on validation, where it began with {result}."
    )


def _say_comparison(compared: Comparison, ours: str, theirs: str) -> None:
    images = compared.images
    split = images.classes[0].split or "validation"
    ways = max(compared.pairs[0].episode.context_labels) + 1
    facts = {f"{split} classes": len(images.classes), "ways": ways, "episodes": len(compared.pairs)}
    differences.say(differences.Compared(ours, theirs, images.name, facts, comparison.differences(compared.pairs)))
    if split == "validation":
        console.say("These classes also chose the model, so they flatter it a little.")
