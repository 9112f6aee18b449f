"""Measures the figures of docs/results/finding.md. SETS holds the scene sets and the image sets, each in its folder.

    python benchmarks/finding.py tune --sets SETS                  # chooses the rivals' settings on the validation sets
    python benchmarks/finding.py rivals --sets SETS                # SIFT, and DETR with DINOv2, on the test sets
    python benchmarks/finding.py times --sets SETS                 # times them afresh, on a few scenes of each set
    python benchmarks/finding.py scenes --sets SETS --model fast   # a model on the same pairs of photo and object
    python benchmarks/finding.py alone --sets SETS --model fast    # each object in a profile of its own
    python benchmarks/finding.py pairs --sets SETS --model fast    # two things side by side
    python benchmarks/finding.py sizes --sets SETS --model fast    # how small a thing may be
    python benchmarks/finding.py cost --sets SETS --model fast     # time and memory
    python benchmarks/finding.py crowd --sets SETS --model fast    # time, with many taught things in view

Each prints its results, and stores them in benchmarks/results. A best threshold is chosen on the very pairs that it
is scored on, which flatters every method alike. It needs the `bench` extra.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from finders import alone, ours, pairs, sizes
from finders.cache import Cache
from finders.trials import TEST_SETS, VALIDATION_SETS, Results, rooms_for, tasks_of

from fewshot_mobile.bench.hardware import hardware
from fewshot_mobile.evaluation.scenes import bundle_that_finds
from fewshot_mobile.support.errors import FsmError
from fewshot_mobile.support.user_folders import cache_folder

RESULTS = Path(__file__).parent / "results"
RIVALS = ("sift", "detr-dinov2")

Options = argparse.Namespace


def tune_rivals(options: Options) -> Results:
    from finders import rivals

    tasks = tasks_of(options.sets, options.on)
    return {name: rivals.tune(name, tasks, Cache(options.cache)) for name in options.rivals}


def score_rivals(options: Options) -> Results:
    from finders import rivals

    tasks = tasks_of(options.sets, options.on)
    store = Cache(options.cache)
    return {name: rivals.measure(name, rivals.chosen_settings(name), tasks, store) for name in options.rivals}


def time_rivals(options: Options) -> Results:
    from finders import cost

    scene_sets = [task.scene_set.sampled(None, options.scenes) for task in tasks_of(options.sets, options.on)]
    return cost.time_rivals(options.rivals, scene_sets, options.cache)


def score_scenes(options: Options) -> Results:
    return ours.measure(bundle_that_finds(options.model), tasks_of(options.sets, options.on))


def score_alone(options: Options) -> Results:
    tasks = tasks_of(options.sets, options.on, options.scenes)
    return {"scenes a set": options.scenes} | alone.measure(bundle_that_finds(options.model), tasks)


def score_pairs(options: Options) -> Results:
    return pairs.measure(bundle_that_finds(options.model), options.sets / options.on[0], options.profiles)


def score_sizes(options: Options) -> Results:
    tasks = tasks_of(options.sets, options.on)
    rooms = rooms_for(options.sets, options.on)
    return sizes.measure(bundle_that_finds(options.model), tasks, rooms, options.scenes)


def measure_cost(options: Options) -> Results:
    from finders import cost

    scene_set = tasks_of(options.sets, options.on[:1])[0].scene_set
    extras = [options.sets / name for name in options.on[1:]]
    bundle = bundle_that_finds(options.model)
    return cost.measure(options.model, bundle, scene_set, extras, options.rivals, options.cache)


def measure_crowd(options: Options) -> Results:
    from finders import cost

    scene_set = tasks_of(options.sets, options.on[:1])[0].scene_set
    return cost.measure_crowded(options.model, bundle_that_finds(options.model), scene_set)


def parse_options() -> Options:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)

    def add(name: str, run: Callable[[Options], Results], on: tuple[str, ...]) -> argparse.ArgumentParser:
        command = commands.add_parser(name, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
        command.add_argument("--sets", type=Path, required=True, help="the folder that holds the sets")
        command.add_argument("--on", nargs="+", default=on, metavar="SET", help="the sets to use")
        command.add_argument("--out", type=Path, help="the JSON file; without it, one in benchmarks/results")
        command.set_defaults(run=run, usual_sets=on, model=None)
        return command

    tune = add("tune", tune_rivals, VALIDATION_SETS)
    rivals = add("rivals", score_rivals, TEST_SETS)
    times = add("times", time_rivals, TEST_SETS)
    scenes = add("scenes", score_scenes, TEST_SETS)
    alone = add("alone", score_alone, TEST_SETS)
    pairs = add("pairs", score_pairs, ("dreambooth",))
    sizes = add("sizes", score_sizes, TEST_SETS)
    cost = add("cost", measure_cost, ("boards", "instre", "dreambooth"))
    crowd = add("crowd", measure_crowd, ("table",))
    for command in (tune, rivals, times, cost):
        command.add_argument("--cache", type=Path, default=cache_folder() / "rivals", help="keeps the rivals' outputs")
        command.add_argument("--rivals", nargs="*", choices=RIVALS, default=RIVALS, help="which of them to run")
    for command in (scenes, alone, pairs, sizes, cost, crowd):
        command.add_argument("--model", default="fast", help="a shipped model's name, or a model folder")
    times.add_argument("--scenes", type=int, default=3, help="the most scenes of a set")
    alone.add_argument("--scenes", type=int, default=6, help="the most scenes of a set")
    pairs.add_argument("--profiles", type=int, default=12, help="each has ten objects, and gives five pairs")
    sizes.add_argument("--scenes", type=int, default=12, help="the most scenes of a set")
    return parser.parse_args()


def usual_file(options: Options) -> Path:
    """Names the model, and the sets unless they are the usual ones, so that no run replaces another's results."""
    words = ["finding", options.command]
    if options.model:
        words.append(Path(options.model).name)
    if tuple(options.on) != options.usual_sets:
        words += options.on
    return RESULTS / f"{'-'.join(words)}.json"


def main() -> None:
    options = parse_options()
    try:
        measured = options.run(options)
    except FsmError as error:
        raise SystemExit(error) from None
    out = options.out or usual_file(options)
    # A run of one rival keeps what is stored of the other.
    results = json.loads(out.read_text()) if out.exists() and not options.model else {}
    if options.model:
        results["model"] = Path(options.model).name
    results |= {"sets": list(options.on), "hardware": hardware()} | measured
    out.write_text(json.dumps(results, indent=2) + "\n")
    print(json.dumps(measured, indent=2))


if __name__ == "__main__":
    main()
