"""Runs every method over the same tasks: timed in turns after a warm-up, or for accuracy alone."""

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import replace

import torch
from msgspec import structs

from fewshot_mobile.bench.meters import Reading, multiply_accumulates, timed
from fewshot_mobile.bench.method import PYTORCH, Method, taught_together
from fewshot_mobile.bench.rows import Row
from fewshot_mobile.bench.tasks import Tasks
from fewshot_mobile.runtime.results import Report

REPEATS, REPEAT_SECONDS = 3, 15.0
"""A method is timed again on the same task until it has run so many times, or for so long."""


def time_methods(rows: Mapping[Method, Row], tasks: Tasks, device: torch.device, report: Report) -> Iterator[Row]:
    """Fills in each method's row, and yields it whenever it has changed."""
    # Counting warms a method up as well. Steps are counted on a few photos, since each photo costs the same in them.
    first = tasks.open(0)
    few = first.photos.select([0, 0, -1, -1])
    few_labels = [0, 0, 1, 1]
    filled = dict(rows)
    for method, row in rows.items():
        report(f"warming up {method.title}", 0)
        if method.runtime == PYTORCH:
            counted = (few, few_labels) if method.steps else (first.photos, first.labels)
            cost = round(multiply_accumulates(method, *counted) * row.photos)
            filled[method] = structs.replace(row, multiply_accumulates=cost)
        if device.type == "cpu":
            replace(method, steps=min(method.steps, 1))(few, few_labels)

    readings: dict[Method, list[Reading]] = {method: [] for method in rows}
    warmed_for = 0
    for number, task in enumerate(tasks):
        if device.type != "cpu" and len(task.photos) != warmed_for:
            warmed_for = len(task.photos)
            for method in rows:  # A GPU's libraries choose their kernels for each shape.
                method(task.photos, task.labels)
        spent = dict.fromkeys(rows, 0.0)
        for repeat in range(REPEATS):
            for place, (method, own) in enumerate(readings.items()):
                if spent[method] >= REPEAT_SECONDS:
                    continue
                share = (number + (repeat or place / len(rows)) / REPEATS) / len(tasks)
                report(f"task {number + 1}, {method.title}", share)
                predictor, reading = timed(method, task.photos, task.labels, device)
                spent[method] += reading.seconds
                own.append(reading)
                filled[method] = structs.replace(
                    filled[method] if repeat else filled[method].with_task(*task.accuracies(predictor)),
                    seconds=statistics.median(each.seconds for each in own),
                    timings=len(own),
                    peak_megabytes=max((each.megabytes for each in own if each.megabytes is not None), default=None),
                )
                yield filled[method]


def score_methods(rows: Mapping[Method, Row], tasks: Tasks, report: Report) -> Iterator[Row]:
    """As `time_methods`, for accuracy alone. A row goes on from the tasks that it has."""
    filled = dict(rows)
    for number in range(min(len(row.accuracies) for row in rows.values()), len(tasks)):
        task = tasks.open(number)
        due = [method for method, row in filled.items() if len(row.accuracies) == number]
        for method, predictor in taught_together(due, task.photos, task.labels):
            filled[method] = filled[method].with_task(*task.accuracies(predictor))
            report(f"task {number + 1}, {method.title}", number / len(tasks))
            yield filled[method]
