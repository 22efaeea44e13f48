from dataclasses import replace

import cv2
import numpy as np

from ml.correct.choice import Candidate, choose, doubt_of
from ml.datasets.images import read_image
from ml.datasets.reading import open_dataset
from ml.segment.bundle import open_bundle
from ml.segment.engine import Segmenter
from tests.webapp.material import BLOOD, tissue

FIELD = np.ones((4, 4), bool)


def seen(number, doubt, *direction):
    """Its thumbnail is like no other's."""
    vector = np.float32(direction)
    return Candidate(number, 2.0 * number, doubt, vector / np.linalg.norm(vector), np.float32([100 * number]))


def numbers(candidates, taken=(), count=9):
    return [each.number for each in choose(candidates, taken, count)]


def test_doubt_is_greatest_at_a_toss_up_of_any_class_within_the_field():
    sure, unsure = np.full((4, 4), 1.0), np.full((4, 4), 0.5)
    assert [doubt_of(maps, FIELD) for maps in ([sure], [1 - sure], [sure, unsure])] == [0, 0, 1]
    assert doubt_of([np.where(np.eye(4), 0.5, 0)], np.eye(4) == 0) == 0


def test_the_most_doubtful_come_first_and_no_near_copy_comes_at_all():
    frames = [seen(0, 0.2, 1, 0, 0), seen(1, 0.9, 0, 1, 0), seen(2, 0.8, 0, 1, 0.2), seen(3, 0, 0, 0, 1)]
    assert (numbers(frames), numbers(frames, count=1)) == ([1, 0, 3], [1])
    assert numbers(frames, taken=[seen(7, 0, 0, 1, 0.1)]) == [0, 3]
    assert numbers([]) == []


def test_a_new_scene_is_preferred_to_a_similar_one_of_a_little_more_doubt():
    assert numbers([seen(0, 0.9, 1, 0, 0), seen(1, 0.8, 1, 1, 0), seen(2, 0.6, 0, 0, 1)]) == [0, 2, 1]


def test_neighbours_in_time_are_copies():
    assert numbers([seen(0, 0.9, 1, 0), replace(seen(1, 0.8, 0, 1), time_s=0.5)]) == [0]


def test_a_view_that_has_shifted_and_a_second_flooded_one_are_copies():
    view, flooded = tissue(0), np.full_like(tissue(0), BLOOD)
    pictures = [view, np.roll(view, 12, axis=1), flooded, flooded + 3]
    assert numbers([Candidate.of(n, 2.0 * n, rgb) for n, rgb in enumerate(pictures)]) == [0, 2]


def test_the_frames_that_the_model_doubts_are_those_that_it_gets_wrong(footage):
    segmenter, frames = Segmenter(open_bundle(), threads=1), []
    with open_dataset(footage / "frames" / "val") as samples:
        for sample in samples:
            rgb = read_image(sample.image)
            size = segmenter.card.input.size_for(rgb.shape[1], rgb.shape[0])
            [chance] = segmenter(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)[None]).probabilities["instrument"]
            truth = cv2.resize(sample.read_labels()["instrument"], size, interpolation=cv2.INTER_NEAREST_EXACT) == 1
            frames.append((doubt_of([chance], np.ones_like(truth)), np.mean((chance > 0.5) != truth)))
    wrong = [wrong for _, wrong in sorted(frames, reverse=True)]
    doubted, all_frames = np.mean(wrong[: len(wrong) // 10]), np.mean(wrong)
    print(f"Wrong pixels: {doubted:.1%} in the most doubted tenth of {len(wrong)} frames, {all_frames:.1%} in all")
    assert doubted > 2 * all_frames
