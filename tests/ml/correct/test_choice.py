from dataclasses import replace

import cv2
import numpy as np

from ml.correct.suggestions import Candidate, mean_uncertainty, select_diverse
from ml.datasets.images import read_image
from ml.datasets.reading import open_dataset
from ml.segment.bundle import open_bundle
from ml.segment.engine import Segmenter
from tests.webapp.material import BLOOD, tissue

FIELD = np.ones((4, 4), bool)


def candidate(number, uncertainty, *direction):
    """Return a candidate with a unique thumbnail."""
    vector = np.float32(direction)
    return Candidate(number, 2.0 * number, uncertainty, vector / np.linalg.norm(vector), np.float32([100 * number]))


def numbers(candidates, taken=(), count=9):
    return [each.number for each in select_diverse(candidates, taken, count)]


def test_uncertainty_is_highest_at_probability_one_half_of_any_class_in_the_field():
    sure, unsure = np.full((4, 4), 1.0), np.full((4, 4), 0.5)
    assert [mean_uncertainty(maps, FIELD) for maps in ([sure], [1 - sure], [sure, unsure])] == [0, 0, 1]
    assert mean_uncertainty([np.where(np.eye(4), 0.5, 0)], np.eye(4) == 0) == 0


def test_the_most_uncertain_come_first_and_duplicates_are_excluded():
    frames = [
        candidate(0, 0.2, 1, 0, 0),
        candidate(1, 0.9, 0, 1, 0),
        candidate(2, 0.8, 0, 1, 0.2),
        candidate(3, 0, 0, 0, 1),
    ]
    assert (numbers(frames), numbers(frames, count=1)) == ([1, 0, 3], [1])
    assert numbers(frames, taken=[candidate(7, 0, 0, 1, 0.1)]) == [0, 3]
    assert numbers([]) == []


def test_a_new_scene_beats_a_similar_one_with_slightly_more_uncertainty():
    assert numbers([candidate(0, 0.9, 1, 0, 0), candidate(1, 0.8, 1, 1, 0), candidate(2, 0.6, 0, 0, 1)]) == [0, 2, 1]


def test_neighbours_in_time_are_copies():
    assert numbers([candidate(0, 0.9, 1, 0), replace(candidate(1, 0.8, 0, 1), time_s=0.5)]) == [0]


def test_a_view_that_has_shifted_and_a_second_flooded_one_are_copies():
    view, flooded = tissue(0), np.full_like(tissue(0), BLOOD)
    images = [view, np.roll(view, 12, axis=1), flooded, flooded + 3]
    assert numbers([Candidate.from_frame(n, 2.0 * n, rgb) for n, rgb in enumerate(images)]) == [0, 2]


def test_uncertain_frames_have_more_wrong_pixels(footage):
    segmenter, frames = Segmenter(open_bundle(), threads=1), []
    with open_dataset(footage / "frames" / "val") as samples:
        for sample in samples:
            rgb = read_image(sample.image)
            size = segmenter.card.input.size_for(rgb.shape[1], rgb.shape[0])
            [chance] = segmenter(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)[None]).probabilities["instrument"]
            truth = cv2.resize(sample.read_labels()["instrument"], size, interpolation=cv2.INTER_NEAREST_EXACT) == 1
            frames.append((mean_uncertainty([chance], np.ones_like(truth)), np.mean((chance > 0.5) != truth)))
    wrong = [wrong for _, wrong in sorted(frames, reverse=True)]
    doubted, all_frames = np.mean(wrong[: len(wrong) // 10]), np.mean(wrong)
    print(f"Wrong pixels: {doubted:.1%} in the most doubted tenth of {len(wrong)} frames, {all_frames:.1%} in all")
    assert doubted > 2 * all_frames
