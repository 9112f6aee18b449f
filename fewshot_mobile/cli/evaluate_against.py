"""`fsm evaluate --against` on image sets."""

from collections.abc import Mapping, Sequence

from fewshot_mobile.cli import differences
from fewshot_mobile.cli.status import status_bar
from fewshot_mobile.data.answers import answer_both
from fewshot_mobile.data.held_out import ways_leaving_strangers
from fewshot_mobile.data.imageset import ImageSet
from fewshot_mobile.evaluation import comparison
from fewshot_mobile.evaluation.contenders import Contender
from fewshot_mobile.evaluation.results import Request
from fewshot_mobile.evaluation.tasks import Tasks, fixed_tasks, meta_dataset_tasks


def tasks_for(contenders: Sequence[Contender], images: ImageSet, protocol: str, request: Request) -> list[Tasks]:
    """Ones that all the contenders can take."""
    strangers = min(each.strangers for each in contenders)
    if protocol == "meta-dataset":
        return meta_dataset_tasks(images, request, strangers)
    most_ways = min(each.most_ways for each in contenders)
    if strangers and len(contenders) > 1:
        most_ways = ways_leaving_strangers(images, most_ways)
    return fixed_tasks(images, request, most_ways, strangers)


def compare(
    ours: Contender, theirs: Contender, images: ImageSet, tasks: Tasks, caveat: Mapping[str, str], as_json: bool
) -> None:
    pairs = []
    with status_bar() as report:
        for episode in tasks.episodes:
            pairs.append(answer_both(ours.learner, theirs.learner, episode))
            report("comparing", len(pairs) / len(tasks.episodes))
    facts = {"classes": len(images.classes), **tasks.facts, **caveat}
    names = ours.history.name, theirs.history.name
    differences.say(differences.Compared(*names, images.name, facts, comparison.differences(pairs)), as_json)
