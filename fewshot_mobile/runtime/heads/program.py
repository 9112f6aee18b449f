"""Checks that the steps of a graph head fit their graphs and each other. Every check raises ValueError."""

from collections.abc import Sequence

from fewshot_mobile.runtime.bundle import wiring
from fewshot_mobile.runtime.bundle.manifest import HeadProgram, HeadStep, Manifest, Shapes, TensorSpec

NEXT = "next_"
"""A graph's input and output cannot share a name, so the output `next_<name>` writes the tensor `<name>`."""
ASKED = "asked_"
"""Before the name of each of the classifier's outputs, for the photo that is scored."""


def program_of(manifest: Manifest) -> HeadProgram:
    if manifest.head.program is None:
        raise ValueError("its head has no program")
    return manifest.head.program


def graphs_in(program: HeadProgram) -> set[str]:
    steps = (*program.fit, *program.score)
    return {step.graph for step in steps} | {step.sweep.graph for step in steps if step.sweep}


def check(manifest: Manifest) -> tuple[Shapes, Shapes]:
    """Gives the state's tensors and all that scoring leaves. One that is per photo or per row has a block's shape."""
    program = program_of(manifest)
    block = program.block
    if program.per("counts") != "row":
        raise ValueError("its head's counts are not per row")
    given: Shapes = {"counts": (block,), "objects": (1,)}
    outputs = manifest.graphs["classifier"].output_shapes
    taught = {name: (block, *shape[1:]) for name, shape in outputs.items() if shape[:1] == (1,)}
    taught = {name: shape for name, shape in taught.items() if program.per(name) == "photo"}
    fitted = _walk(manifest, program.fit, taught | given, has_labels=True)
    if missing := [name for name in program.state if name not in fitted or name in taught]:
        raise ValueError(f"nothing gives its head's state {missing[0]!r}")

    state = {name: fitted[name] for name in program.state}
    asked = {ASKED + name: shape for name, shape in outputs.items() if not program.per(ASKED + name)}
    scored = _walk(manifest, program.score, state | asked | given, has_labels=False)
    answer: Shapes = {"scores": (block,), "match": (block,)}
    optional: Shapes = {"boxes": (block, 4), "kept": (block,)}
    for name, shape in (answer | optional).items():
        if (name in answer or name in scored) and (program.per(name), scored.get(name)) != ("row", shape):
            raise ValueError(f"its head gives no {name} for each row")
    return state, scored


def _walk(manifest: Manifest, steps: Sequence[HeadStep], known: Shapes, has_labels: bool) -> Shapes:
    """`known`, with what the steps write."""
    program = program_of(manifest)
    for step in steps:
        graph = wiring.graph(manifest, step.graph)
        written = {name.removeprefix(NEXT): shape for name, shape in graph.output_shapes.items()}
        if "counts" in written:
            raise ValueError(f"{graph.path} writes the counts")
        within_reach = {None, step.over, *(["row"] if has_labels else [])}
        for name, shape in [*graph.input_shapes.items(), *written.items()]:
            per = program.per(name)
            if per not in within_reach or (per and shape[:1] != (program.block,)):
                raise ValueError(f"{graph.path} cannot have {name!r} of {list(shape)} in a step over each {step.over}")
        from_zeros = {name: shape for name, shape in written.items() if not program.per(name)}
        offered = from_zeros | known | _swept(manifest, step, known, written)
        if changed := [name for name in from_zeros if offered[name] != written[name]]:
            raise ValueError(f"{graph.path} changes the shape of {changed[0]!r}")
        wiring.check_fed(graph, *_floats(offered))
        known = known | written
    return known


def _swept(manifest: Manifest, step: HeadStep, known: Shapes, written: Shapes) -> Shapes:
    """What the step's sweep gives its graph."""
    if step.sweep is None:
        return {}
    program = program_of(manifest)
    graph = wiring.graph(manifest, step.sweep.graph)
    each, against = known.get(step.sweep.each), (known | written).get(step.sweep.against)
    pers = program.per(step.sweep.each), program.per(step.sweep.against), program.per("swept")
    if each is None or against is None or pers != (step.over, "photo", None):
        raise ValueError(f"nothing gives {graph.path} the tensors that it sweeps")
    swept = {"swept": wiring.output(graph, f"{NEXT}swept").shape}
    if set(graph.inputs) != set(_floats({"each": each, "against": against} | swept)):
        raise ValueError(f"{graph.path} does not take what it sweeps")
    return swept


def _floats(shapes: Shapes) -> list[TensorSpec]:
    return [TensorSpec(name, "float32", shape) for name, shape in shapes.items()]
