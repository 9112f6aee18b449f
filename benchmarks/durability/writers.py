"""Everything that the runtime and the data layer write, each with what must be true of it after a fault.

Large libraries are imported only by the writers that need them, since each fault forks the process.
"""

import hashlib
import io
import shutil
import zipfile
from pathlib import Path
from typing import ClassVar

import numpy as np
from PIL import Image

from fewshot_mobile.data.sets import open_set
from fewshot_mobile.runtime.bundle.model_lookup import resolve_bundle
from fewshot_mobile.runtime.learning import recall
from fewshot_mobile.runtime.photos import copies
from fewshot_mobile.runtime.profile.editing import Profile
from fewshot_mobile.support.picture_files import save_picture

TINY_GRAPH = Path(__file__).parents[2] / "tests/fixtures/format1/bundle/trunk.onnx"


def picture(seed: int) -> Image.Image:
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (24, 32, 3), np.uint8)).resize((96, 72))


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Writer:
    """`inputs` is only read. `work` is the user's folder and the cache, and is put back before each fault."""

    is_cache: ClassVar[bool] = False
    """A cache is read by running its writer again, so it has no old content to keep."""

    def __init__(self, inputs: Path, work: Path) -> None:
        self.inputs = inputs
        self.work = work

    def lay_out(self) -> None:
        """Makes the files that are there beforehand."""

    def prepare(self) -> None:
        """What the program has done, and not yet written, when the faults begin."""

    def write(self) -> None:
        raise NotImplementedError

    def read(self) -> object:
        """All that a user would get from what is on the disk."""
        raise NotImplementedError


class FirstProfile(Writer):
    """Teaches into a file that does not exist yet."""

    @property
    def path(self) -> Path:
        return self.work / "things.fsm"

    def prepare(self) -> None:
        self.profile = Profile.open(self.path)
        self.teach("hat", range(10, 13))

    def teach(self, name: str, seeds: range) -> None:
        self.profile.add(name, [self.profile.hold(copies.encode(picture(seed)), (96, 72)) for seed in seeds])
        self.profile.set_state(name.encode() * 500, "bundle", [each["id"] for each in self.profile.index.taught()])

    def write(self) -> None:
        self.profile.save()

    def read(self) -> object:
        if not self.path.exists():
            return None
        profile = Profile.open(self.path)
        profile.verify()
        photos = {each["name"]: [photo["sha256"] for photo in each["photos"]] for each in profile.index.objects}
        state = profile.read_state("bundle")
        with zipfile.ZipFile(self.path) as archive:
            later = {name: digest(archive.read(name)) for name in archive.namelist() if name.startswith("later/")}
        return photos, state and digest(state[0]), later


class EditedProfile(FirstProfile):
    """Forgets one object and teaches another, in a profile that also has the entries of a later version."""

    def lay_out(self) -> None:
        self.profile = Profile.open(self.path)
        self.teach("keys", range(3))
        self.teach("mug", range(3, 6))
        self.profile.save()
        with zipfile.ZipFile(self.path, "a") as archive:
            archive.writestr("later/note.txt", b"kept")
            archive.writestr("later/padding.bin", bytes(100_000), zipfile.ZIP_DEFLATED)

    def prepare(self) -> None:
        self.profile = Profile.open(self.path)
        if "keys" in self.profile.counts():
            self.profile.forget("keys")
        self.teach("hat", range(10, 13))


class ShownPicture(Writer):
    """`--show` over an earlier picture."""

    def lay_out(self) -> None:
        picture(0).save(self.work / "answers.png")

    def write(self) -> None:
        save_picture(picture(1), self.work / "answers.png")

    def read(self) -> object:
        return digest((self.work / "answers.png").read_bytes())


class Cache(Writer):
    is_cache = True

    def write(self) -> None:
        self.read()


class LearnedTensors(Cache):
    """What teaching keeps of each photo, in a cache so full that other photos' entries must make room."""

    def lay_out(self) -> None:
        recall.LIMIT_BYTES = 20_000
        recall.Recall("bundle").keep(self._entries(range(4)))

    def write(self) -> None:
        recall.Recall("bundle").keep(self._entries(range(10, 13)))

    def read(self) -> object:
        """As teaching does: it takes what is there, computes the rest, and keeps it all."""
        cache, entries = recall.Recall("bundle"), self._entries(range(10, 13))
        for topic, tensors in {**self._entries(range(4)), **entries}.items():
            found = cache.read(topic)
            assert found is None or np.array_equal(found["maps"], tensors["maps"]), "it gave a wrong entry"
        self.write()
        return [cache.read(topic) is not None for topic in entries]

    def _entries(self, seeds: range) -> recall.Entries:
        maps = {seed: np.random.default_rng(seed).random(1000, np.float32) for seed in seeds}
        return {recall.Topic("trunk", (f"photo {seed}",)): {"maps": values} for seed, values in maps.items()}


class ShippedBundle(Cache):
    """The default model's bundle, filled from its template. It needs the backbone."""

    def write(self) -> None:
        resolve_bundle(None)

    def read(self) -> object:
        return {path.name: digest(path.read_bytes()) for path in resolve_bundle(None).iterdir()}


class OptimisedGraph(Cache):
    def read(self) -> object:
        from fewshot_mobile.runtime.bundle import sessions

        sessions.WORTH_KEEPING_BYTES = 0
        session = sessions.start_session(TINY_GRAPH, "tiny", 1, lambda: None)
        (given,) = session.get_inputs()
        photo = np.random.default_rng(0).integers(0, 256, given.shape, np.uint8)
        return [digest(output.tobytes()) for output in session.run(None, {given.name: photo})]


class UnpackedSet(Cache):
    """A zip that is unpacked, the frames of the video in it, and the listing of its folders."""

    def lay_out(self) -> None:
        with zipfile.ZipFile(self.inputs / "set.zip", "w") as archive:
            for seed in range(4):
                archive.writestr(f"{('keys', 'mug')[seed % 2]}/{seed}.png", copies.encode(picture(seed)))
            archive.writestr("mug/turning.mp4", _video())

    def prepare(self) -> None:
        from fewshot_mobile.data import listing

        listing._SETTLED_NS = -1  # Otherwise folders this new are not remembered.

    def write(self) -> None:
        open_set(self.inputs / "set.zip")

    def read(self) -> object:
        classes = open_set(self.inputs / "set.zip").classes
        return {each.name: [digest(photo.open(72).tobytes()) for photo in each.photos] for each in classes}


def _video() -> bytes:
    import av

    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("mpeg4", 2)
        stream.codec_context.width, stream.codec_context.height = picture(0).size
        for seed in range(3):
            container.mux(stream.encode(av.VideoFrame.from_image(picture(20 + seed))))
        container.mux(stream.encode())
    return file.getvalue()


def put_back(kept: Path, work: Path) -> None:
    shutil.rmtree(work)
    shutil.copytree(kept, work)


WRITERS: dict[str, type[Writer]] = {
    "edited profile": EditedProfile,
    "first profile": FirstProfile,
    "picture": ShownPicture,
    "learned tensors": LearnedTensors,
    "shipped bundle": ShippedBundle,
    "optimised graph": OptimisedGraph,
    "unpacked set": UnpackedSet,
}
