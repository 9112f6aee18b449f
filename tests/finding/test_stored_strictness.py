import json
import shutil

import pytest

from fewshot_mobile import Recognizer
from tests.finding.toys import desk
from tests.tiny import fsm


@pytest.mark.slow
def test_finding_uses_the_profiles_strictness_unless_one_is_given(taught_profile, tmp_path):
    recognizer = Recognizer.open(shutil.copy(taught_profile, tmp_path / "things.fsm"))
    recognizer.set_strictness(0)
    recognizer.save()
    desk([]).save(tmp_path / "bare.png")

    def names(*options):
        _, out, _ = fsm("find", tmp_path / "bare.png", "--profile", recognizer.path, "--json", *options)
        return {each["name"] for each in json.loads(out)["found"]}

    assert names() == {each.name for each in recognizer.follow().see(desk([]))} == set(recognizer.objects)
    assert names("--strictness", 1) == set()
