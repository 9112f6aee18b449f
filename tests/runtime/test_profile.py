import hashlib
import os
import shutil
import stat
import sys
import tracemalloc
import zipfile

import pytest

from fewshot_mobile import FsmError
from fewshot_mobile.runtime.photos import copies
from fewshot_mobile.runtime.profile import archive
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.support import limits
from fewshot_mobile.support.spool import Spool
from tests.runtime.pictures import add_pictures, picture, pictures
from tests.runtime.profiles import FIXTURE, entries_of, flip_byte_of, index_of, rewrite, write_profile

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and links")


@pytest.fixture
def path(tmp_path):
    return write_profile(tmp_path / "things.fsm")


def first_photo(index):
    return index["objects"][0]["photos"][0]


def test_the_profile_of_format_1_still_opens():
    profile = Profile.open(FIXTURE)
    assert profile.counts() == {"10": 3, "2": 3, "clé": 2}
    assert len(profile.index.none) == 2
    assert len({photo["recording"] for photo in profile.find("10")["photos"]} - {None}) == 1
    for photo in profile.index.photos():
        assert copies.decode(profile.read_photo(photo)).size == (photo["width"], photo["height"])


def test_unknown_fields_and_entries_survive_and_leave_with_their_object(tmp_path):
    path = shutil.copy(FIXTURE, tmp_path / "old.fsm")
    profile = Profile.open(path)
    add_pictures(profile, "clé", [picture(2, 9)])
    profile.set_model({"name": "other", "path": None})
    profile.save()
    index = index_of(path)
    assert index["later"] == index_of(FIXTURE)["later"]
    assert index["model"] == {"name": "other", "path": None, "later": "on the model"}
    assert (index["objects"][2]["later"], first_photo(index)["later"]) == ("on an object", "on a photo")
    profile.forget("clé")
    profile.save()
    assert b"on an object" not in path.read_bytes()
    assert entries_of(path)["later/note.txt"] == b"an entry from a later version\n"


def test_entries_are_stored_with_no_date_and_the_hash_of_the_photos_is_as_specified(path):
    with zipfile.ZipFile(path) as archive:
        assert {(info.compress_type, info.date_time) for info in archive.infolist()} == {(0, (1980, 1, 1, 0, 0, 0))}
    lines = [f"{each['id']} {photo['sha256']}\n" for each in index_of(path)["objects"] for photo in each["photos"]]
    assert Profile.open(path).index.photos_hash() == hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()


def test_forgetting_removes_the_name_the_photos_and_what_was_learned_from_them(path):
    profile = Profile.open(path)
    profile.set_state(b"learned from the keys", "bundle", [each["id"] for each in profile.index.objects])
    profile.save()
    secrets = [b"keys", b"learned from", *map(profile.read_photo, profile.find("keys")["photos"])]
    assert all(secret in path.read_bytes() for secret in secrets)
    shutil.copy(path, path.with_name(".things.fsm.partial"))  # as a killed writer leaves it
    profile.forget("keys")
    profile.save()
    assert not any(secret in file.read_bytes() for secret in secrets for file in path.parent.iterdir())


def test_renaming_keeps_ids_and_the_state(path):
    profile = Profile.open(path)
    ids = [each["id"] for each in profile.index.objects]
    profile.set_state(b"state", "bundle", ids)
    profile.save()
    profile.rename("keys", "zebra")
    profile.save()
    assert Profile.open(path).find("zebra")["id"] == ids[0]
    assert Profile.open(path).read_state("bundle") == (b"state", ids)
    assert Profile.open(path).read_state("another bundle") is None
    with pytest.raises(FsmError, match="already has an object 'mug'"):
        profile.rename("zebra", " mug")


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "\x1b[31mred", "x" * 201, "bad\udcffbytes"])
def test_a_name_that_cannot_be_stored_is_refused(path, name):
    with pytest.raises(FsmError, match="name"):
        Profile.open(path).rename("keys", name)


def test_an_unknown_object_is_met_with_the_nearest_name(path):
    with pytest.raises(FsmError, match="no object 'KEYS'; did you mean 'keys'"):
        Profile.open(path).forget("KEYS")


def test_a_newer_format_is_refused_by_number_and_not_called_damaged(path):
    Profile.open(rewrite(path))
    with pytest.raises(FsmError, match=r"things\.fsm has format 2.*upgrade"):
        Profile.open(rewrite(path, lambda index: index.update(format=2, objects="new form")))


DAMAGE = {
    "path that climbs": ({"edit": lambda index: first_photo(index).update(file="../a.jpg")}, "leaves the profile"),
    "entry that climbs": ({"entries": {"../../a": b"x"}}, "leaves the profile"),
    "absolute entry": ({"entries": {"/etc/a": b"x"}}, "leaves the profile"),
    "windows entry": ({"entries": {"C:a": b"x"}}, "leaves the profile"),
    "missing photo": ({"edit": lambda index: first_photo(index).update(file="photos/gone.jpg")}, "gone.jpg is missing"),
    "photo as index": ({"edit": lambda index: first_photo(index).update(file="index.json")}, "one file twice"),
    "one name twice": ({"edit": lambda index: index["objects"][0].update(name="mug ")}, "one name twice"),
    "escape in a name": ({"edit": lambda index: index["objects"][0].update(name="\x1b[2J")}, "control character"),
    "no index": ({"entries": {"index.json": None}}, "index.json is missing"),
    "deep index": ({"entries": {"index.json": b"[" * 100_000}}, "nested too deeply"),
    "other kind": ({"edit": lambda index: index.update(kind="fsm-bundle")}, "kind"),
    "bzip2": ({"compression": zipfile.ZIP_BZIP2}, "compressed in an unknown way"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_or_hostile_profile_is_refused_with_the_reason(path, damage):
    change, reason = DAMAGE[damage]
    Profile.open(rewrite(path)).verify()
    with pytest.raises(FsmError, match=rf"things\.fsm is damaged.*{reason}.*fsm recover"):
        Profile.open(rewrite(path, **change))


PAST_A_LIMIT = {
    "side": ({"edit": lambda index: first_photo(index).update(width=9999)}, "limit of 2048 pixels a side"),
    "name": ({"edit": lambda index: index["objects"][0].update(name="x" * 201)}, "limit of 200 characters"),
    "objects": ({"edit": lambda index: index.update(objects=index["objects"] * 5001)}, "limit of 10,000"),
    "photos": ({"edit": lambda index: index.update(none=[first_photo(index)] * 50_000)}, "limit of 50,000"),
    "index": ({"entries": {"index.json": bytes(33 << 20)}, "compression": zipfile.ZIP_DEFLATED}, "limit of 32 MiB"),
}


@pytest.mark.parametrize("what", PAST_A_LIMIT)
def test_a_profile_past_a_limit_is_refused_by_that_limit_and_not_called_damaged(path, what):
    change, limit = PAST_A_LIMIT[what]
    with pytest.raises(FsmError, match=rf"^cannot open \S*things\.fsm: .*{limit}\. It has been left as it is\.$"):
        Profile.open(rewrite(path, **change))


@pytest.mark.parametrize("entry", ["state.safetensors", "later/padding.bin"])
def test_an_entry_that_inflates_a_thousandfold_is_never_unpacked(path, entry):
    padding = bytes(24 << 20)
    profile = Profile.open(path)
    state = padding if entry == "state.safetensors" else b"state"
    profile.set_state(state, "bundle", [each["id"] for each in profile.index.objects])
    profile.save()
    assert profile.read_state("bundle")[0] == state
    size = rewrite(path, entries={entry: padding}, compression=zipfile.ZIP_DEFLATED).stat().st_size

    tracemalloc.start()
    profile = Profile.open(path)
    found = profile.read_state("bundle")
    profile.rename("keys", "house keys")
    profile.save()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20
    assert path.stat().st_size < size + 5000
    assert (found is None) == (entry == "state.safetensors")
    assert entries_of(path).get(entry) == (None if entry == "state.safetensors" else padding)


def test_a_packed_entry_that_needs_zip64_is_carried_over_whole(path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 500_000)
    monkeypatch.setattr(archive, "_NARROW_BYTES", 500_000)
    entries = {"later/padding.bin": bytes(1 << 20), "later/note.txt": b"kept"}
    Profile.open(rewrite(path, entries=entries, compression=zipfile.ZIP_DEFLATED)).save()
    assert entries_of(path).items() >= entries.items()


def test_a_profile_that_was_unpacked_and_zipped_again_opens(path):
    Profile.open(rewrite(path, entries={"photos/": b""}, compression=zipfile.ZIP_DEFLATED)).verify()
    assert Profile.open(path).counts() == {"keys": 2, "mug": 2}


@pytest.mark.parametrize("damage", ["photo", "index", "cut", "emptied"])
def test_a_profile_that_is_damaged_after_opening_is_never_overwritten(path, damage):
    profile = Profile.open(path)
    add_pictures(profile, "pen", pictures(3, 1))
    profile.save()
    add_pictures(profile, "hat", pictures(2, 1))
    if damage in ("cut", "emptied"):
        os.truncate(path, 3000 if damage == "cut" else 0)
    else:
        flip_byte_of(path, entries_of(path)["index.json" if damage == "index" else first_photo(index_of(path))["file"]])
    before = path.read_bytes()
    with pytest.raises(FsmError, match="is damaged"):
        profile.save()
    assert path.read_bytes() == before


@pytest.mark.parametrize(("limit", "value"), [("OBJECTS", 2), ("PHOTOS", 4), ("PROFILE_BYTES", 6000)])
def test_a_profile_is_never_written_past_what_can_be_read(path, monkeypatch, limit, value):
    profile = Profile.open(path)
    add_pictures(profile, "hat", pictures(2, 3))
    within = Profile.open(path)
    add_pictures(within, "hat", pictures(2, 3))
    within.save(path.with_name("within.fsm"))
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(FsmError, match="limit"):
        profile.save()
    assert Profile.open(path).counts() == {"keys": 2, "mug": 2}


def test_two_writers_that_opened_the_same_version_both_keep_their_changes(path):
    first, second = Profile.open(path), Profile.open(path)
    first.forget("mug")
    first.rename("keys", "house keys")
    add_pictures(first, "hat", pictures(2, 2))
    add_pictures(second, "keys", pictures(0, 1, start=5))
    add_pictures(second, "hat", pictures(2, 2, start=1))
    first.save()
    second.save()
    assert Profile.open(path).counts() == {"hat": 3, "house keys": 3}


def test_forgetting_does_not_take_photos_that_another_writer_added_later(path):
    first, second = Profile.open(path), Profile.open(path)
    first.forget("mug")
    add_pictures(second, "mug", pictures(1, 1, start=7))
    second.save()
    first.save()
    assert Profile.open(path).counts() == {"keys": 2, "mug": 1}


def test_saving_elsewhere_copies_the_photos_and_overwrites_nothing(path, tmp_path):
    profile = Profile.open(path)
    with pytest.raises(FsmError, match="already exists"):
        profile.save(write_profile(tmp_path / "other.fsm"))
    profile.save(tmp_path / "new" / "copy.fsm")
    assert (tmp_path / "new" / "copy.fsm").read_bytes() == path.read_bytes()


@posix
def test_a_new_profile_is_private_and_an_old_one_keeps_its_permissions_and_its_link(path, tmp_path):
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o640)
    (tmp_path / "link.fsm").symlink_to(path)
    write_profile(tmp_path / "link.fsm", ["hat"])
    assert (tmp_path / "link.fsm").is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert "hat" in Profile.open(path).counts()


def test_a_folder_is_not_taken_for_a_profile(tmp_path):
    with pytest.raises(FsmError, match="is not a file"):
        Profile.open(tmp_path)


def test_a_spool_gives_back_what_it_moved_to_disk():
    spool, pieces = Spool(in_memory=10), {key: key.encode() * 6 for key in "abcd"}
    for key, data in pieces.items():
        spool.put(key, data)
        assert spool.get("a") == pieces["a"]
    spool.discard("b")
    spool.put("b", b"BBBBBB")
    assert {key: spool.get(key) for key in pieces} == pieces | {"b": b"BBBBBB"}
    assert os.fstat(spool._file.fileno()).st_size == 18, "a discarded piece's place is used again"
