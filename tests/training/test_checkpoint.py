from pathlib import Path

import torch

from fewshot_mobile.models.store import load_model, save_model
from fewshot_mobile.training.checkpoint import Position, Run
from fewshot_mobile.training.optimiser import make_optimiser
from fewshot_mobile.training.recipe import read_recipe

MAPS = Path("/proc/self/maps")


def new_run(folder):
    model = load_model(folder).model
    recipe = read_recipe("default")
    optimiser = make_optimiser(model, {}, recipe.training)
    return Run(model, optimiser, Position(recipe=recipe, sets_folder=""), model.trained_state())


def test_a_resumed_run_keeps_none_of_its_files_mapped_since_windows_could_not_replace_them(tiny_model, tmp_path):
    first = new_run(tiny_model)
    sum(each.sum() for each in first.model.parameters() if each.requires_grad).backward()
    first.optimiser.step()
    first.save(tmp_path)
    save_model(first.model, tmp_path, "tiny", "MIT", {})

    resumed = new_run(tmp_path)
    resumed.restore(tmp_path)
    if MAPS.exists():
        assert [line for line in MAPS.read_text().splitlines() if str(tmp_path) in line] == []
    resumed.save(tmp_path)
    save_model(resumed.model, tmp_path, "tiny", "MIT", {})
    torch.testing.assert_close(resumed.optimiser.state_dict()["state"], first.optimiser.state_dict()["state"])
