import json

import pytest

from fewshot_mobile.training.recipe import named_recipes, overridden, parse_setting, read_recipe
from tests.export.conftest import TINY_MODEL
from tests.tiny import fsm, write_set

ALLOWED_SETS = {"grocery", "fruits360", "caltech101", "omniglot", "quickdraw", "eurosat", "objects", "pool"}
TEST_ROOMS = ["dancing_hall", "lebombo", "lythwood_room", "pine_attic", "st_fagans_interior", "vestibule"]


def refusal(*arguments):
    status, output, errors = fsm("train", *arguments)
    assert (status, output) == (1, "")
    assert errors.startswith("error: ")
    assert "\n" not in errors
    return errors


def test_every_listed_recipe_is_valid():
    listed = json.loads(fsm("recipes", "--json")[1])
    assert {"default", "fast", "accurate"} <= listed.keys()
    assert listed == {name: read_recipe(name).about for name in named_recipes()}


@pytest.mark.parametrize("name", ["fast", "accurate", "finder", "finder-accurate", "namer", "namer-accurate"])
def test_shipped_models_train_only_on_openly_licensed_sets_and_no_test_room(name):
    from fnmatch import fnmatch

    recipe = read_recipe(name)
    assert {source.set for source in recipe.train} <= ALLOWED_SETS
    patterns = recipe.rooms.backdrops + recipe.rooms.strangers
    assert not [room for room in TEST_ROOMS for pattern in patterns if fnmatch(f"ph_{room}_y0_p0.jpg", pattern)]


def test_a_file_changes_only_what_it_names_in_its_base(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "fast"\r\n[model]\r\nfilm = "shared"\r\n', encoding="utf-8-sig")
    assert read_recipe(str(tmp_path / "mine.toml")) == overridden(
        read_recipe("fast"), parse_setting("model.film=shared")
    )
    assert read_recipe(str(tmp_path / "mine.toml")).model.trunk_blocks == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[training]\nepisods = 5", "there is no field `episods`"),
        ("[training]\nepisodes = 0", "training.episodes"),
        ("[training]\nminutes = nan", "training.minutes"),
        ("[episode]\nways = [5, 2]", "smaller number first"),
        ('[model]\nkind = "versa"', "model.kind"),
        ('base = "cnaps"\n[model]\nbackbone = "conv4"', "conv4 is not pretrained"),
        ('base = "maml"\n[episode]\nways = [5, 20]', "MAML cannot learn 20 ways"),
        ('base = "cnaps"\n[objective]\nregulariser = "kl"', "needs a head that infers a posterior"),
        ('base = "cnaps"\n[model]\nweighter = true', "episode.frames must be above 1"),
        ("[episode]\nframes = 4", "learns from clips"),
        ('train = [{ set = "toys", shape = "printed" }]', 'kind "focus" makes no use of a source\'s `shape`'),
        ('validation = [{ set = "toys", names = "toy 1*" }]', "makes no use of a source's `names`"),
        ('base = "cnaps"\n[scenes]\nworlds = 3', 'kind "composed" makes no use of `scenes`'),
        ('base = "finder"\ntrain = [{ set = "toys", style = "small" }]', "makes no use of a source's `style`"),
        ('base = "finder"\n[episode]\nways = [3, 3]', 'kind "finder" makes no use of `episode`'),
        ("[model\n", "not TOML"),
        ("", "mine.toml is empty"),
        ("# To be written.\n", "mine.toml is empty"),
        ('base = "mine.toml"', "its own base"),
    ],
)
def test_a_wrong_recipe_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    assert message in refusal(tmp_path / "mine.toml", "--out", tmp_path / "model")


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ({"cup": 6, "key": 3}, ["--shots", 5], "the class key of things has 3 photos, and 5 shots need 6"),
        ({"cup": 2, "key": 2}, ["--ways", 5], "things has 2 classes to train on, and an episode needs 5"),
        ({"cup": 2, "key": 0}, [], "the class key of things has 0 photos"),
        ({"cup": 2, "key": 0}, ["finder", "--from", TINY_MODEL], "the class key of things has 0 photos"),
        ({}, [], "things has 0 classes"),
    ],
)
def test_too_little_data_is_refused_before_training_starts(tmp_path, sizes, options, message):
    (tmp_path / "things").mkdir()
    assert message in refusal("--data", write_set(tmp_path / "things", sizes), "--out", tmp_path / "model", *options)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["quick"], "there is no recipe quick; give a TOML file or one of: accurate, "),
        (["--data", "nowhere"], "there is no folder nowhere"),
        (["fast"], "--sets"),
        (["--set", "model.film"], "table.field=value"),
        (["--minutes", "-1"], "training.minutes"),
        (["--device", "tpu"], "--device is 'tpu'"),
    ],
)
def test_a_wrong_option_gives_one_message(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(*arguments)


def test_options_that_need_each_other_may_come_in_any_order():
    recipe = overridden(read_recipe("cnaps"), *map(parse_setting, ["model.weighter=true", "episode.frames=4"]))
    assert (recipe.model.weighter, recipe.episode.frames) == (True, 4)
