import hashlib
import random
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

from fewshot_mobile.data.episodes import META_DATASET, EpisodeShape, Sampler, meta_dataset_counts
from fewshot_mobile.data.imageset import ImageClass, ImageSet, JoinedPhotos, LazyPhotos


def image_set(classes=12, recordings=3, frames=4):
    """A photo is (class, recording, frame)."""
    return ImageSet(
        "set",
        tuple(
            ImageClass(
                str(number),
                tuple(tuple((number, take, frame) for frame in range(frames)) for take in range(recordings)),
                group=str(number // 6),
            )
            for number in range(classes)
        ),
    )


def draws(images, shape, grouped=0, strangers=0):
    return [Sampler(images, shape, grouped).draw(random.Random(seed), strangers) for seed in range(200)]


def test_context_and_targets_never_share_a_recording():
    for episode in draws(image_set(), EpisodeShape(shots=(1, 20))):
        assert not {photo[:2] for photo in episode.context} & {photo[:2] for photo in episode.targets}
        assert set(episode.context_labels) == set(episode.target_labels)


def test_a_class_with_one_recording_keeps_a_photo_to_ask_about():
    for episode in draws(image_set(recordings=1), EpisodeShape(shots=(6, 6))):
        assert set(Counter(episode.context_labels).values()) == {3}
        assert len({*episode.context, *episode.targets}) == 4 * len(set(episode.target_labels))


def test_ways_and_shots_cover_their_ranges_and_a_label_is_one_class():
    episodes = draws(image_set(), EpisodeShape(ways=(2, 5), shots=(1, 3)))
    counts = [Counter(episode.context_labels) for episode in episodes]
    assert {len(count) for count in counts} == {2, 3, 4, 5}
    assert {shots for count in counts for shots in count.values()} == {1, 2, 3}
    assert any(len(set(count.values())) > 1 for count in counts)
    for episode, count in zip(episodes, counts, strict=True):
        photos, labels = [*episode.context, *episode.targets], [*episode.context_labels, *episode.target_labels]
        assert len({(photo[0], label) for photo, label in zip(photos, labels, strict=True)}) == len(count)


def test_grouped_episodes_stay_within_a_group():
    for episode in draws(image_set(), EpisodeShape(), grouped=1):
        assert len({photo[0] // 6 for photo in episode.context}) == 1


def test_strangers_are_of_other_classes():
    for episode in draws(image_set(), EpisodeShape(), strangers=20):
        assert len(episode.strangers) == 20
        assert not {photo[0] for photo in episode.strangers} & {photo[0] for photo in episode.context}


def test_targets_come_only_from_target_recordings_where_there_are_any():
    classes = [
        replace(each, recordings=each.recordings[:1], target_recordings=each.recordings[1:])
        for each in image_set().classes
    ]
    for images in (ImageSet("set", tuple(classes)), ImageSet("set", tuple(classes)).sampled(None, 4)):
        for episode in draws(images, EpisodeShape(shots=(1, 9))):
            assert {photo[1] for photo in episode.context} == {0}
            assert 0 not in {photo[1] for photo in episode.targets}


def test_meta_dataset_counts_match_a_case_worked_by_hand():
    # Targets: min(10, 12 // 2) = 6. Budget: ceil(0.5 * 6) + ceil(0.5 * 100) = 53. Weights: 24 and 150.
    factors = iter([1, -1])
    rng = SimpleNamespace(random=lambda: 0.5, uniform=lambda low, high: next(factors))
    assert meta_dataset_counts([12, 300], META_DATASET, rng) == ([6, 44], 6)


def test_meta_dataset_episodes_keep_to_the_protocols_bounds():
    images = ImageSet("set", tuple(replace(each, group="") for each in image_set(70, 1, 150).classes))
    episodes = draws(images, META_DATASET)
    ways = [len(set(episode.context_labels)) for episode in episodes]
    assert (min(ways), max(ways)) == (5, 50)
    assert 450 < max(len(episode.context) for episode in episodes) <= 500
    assert all(set(Counter(episode.target_labels).values()) == {10} for episode in episodes)
    assert {photo[2] for photo in episodes[0].targets} - set(range(100))  # not in file order


def test_meta_dataset_episodes_stay_in_one_alphabet_or_take_a_whole_subtree():
    images, subtree = image_set(recordings=1), frozenset("23456789")
    assert all(len({photo[0] // 6 for photo in each.context}) == 1 for each in draws(images, META_DATASET))
    for episode in draws(replace(images, subtrees=(frozenset("01"), subtree)), META_DATASET):
        assert {str(photo[0]) for photo in episode.context} == subtree


def test_a_seed_draws_the_episodes_that_the_published_figures_were_measured_on():
    whole = image_set(frames=40)
    classes = [
        replace(each, recordings=each.recordings[:2], target_recordings=each.recordings[2:]) for each in whole.classes
    ]
    apart = replace(whole, classes=tuple(classes))
    sets = [image_set(), image_set(recordings=1, frames=300), apart, apart.sampled(9, 7)]
    drawn = [draws(images, shape, 0.5, strangers=5) for images in sets for shape in (EpisodeShape(), META_DATASET)]
    assert hashlib.sha256(repr(drawn).encode()).hexdigest()[:16] == "2d890aede7d58375"


def test_only_the_photos_that_are_drawn_are_made():
    made = []
    recording = LazyPhotos(made.append, range(10_000))
    images = ImageSet("set", tuple(ImageClass(str(number), (recording,) * (1 + number % 2)) for number in range(9)))
    episode = Sampler(images, EpisodeShape()).draw(random.Random(0), strangers=5)
    assert len(made) == len(episode.context) + len(episode.targets) + 5
    made.clear()
    images.sampled(2, 8)
    assert len(made) == 16


def test_joined_photos_are_indexed_as_a_list_is():
    joined = JoinedPhotos([(), "ab", (), "cde", ()])
    assert [joined[place] for place in range(-5, 5)] == [*joined, *joined] == list("abcde" * 2)
    assert joined[1::2] == ["b", "d"]
