"""Finds captions: text that is burned into the frames at a fixed place."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from ml.redaction.boxes import box_to_slices, padded, share_within, union
from ml.redaction.ocr import Line, count_characters, detect_lines
from ml.view import Box

MIN_CHARACTERS = 2
MIN_ASPECT = 1.2
MAX_HEIGHT = 0.3  # of the frame; the detector sometimes takes the whole field of view for one character
MARGIN_ALONG, MARGIN_ACROSS = 1.0, 0.2  # in line heights; the detector may miss a faint first or last character
AROUND = (6, 2)  # line heights across and down
# Correlations between the strokes at one place at two times. Those of a faint caption are mixed with moving tissue.
MIN_STEADY, MIN_SAME, MIN_FIXED = 0.25, 0.5, 0.8
# A line that cannot be read, because it is tiny or in another script, must pass stricter tests.
MIN_UNREAD_SCORE, MIN_UNREAD_ASPECT = 0.75, 3.5


@dataclass
class _Caption:
    box: Box  # with its margin
    strokes: np.ndarray  # when it was last detected


class TextFinder:
    """Follows captions from one window of time to the next."""

    def __init__(self) -> None:
        self._captions: list[_Caption] = []

    def update(self, mean: np.ndarray, samples: Sequence[np.ndarray]) -> list[Box]:
        """Return the boxes of the captions in a window, given its mean RGB frame and the luma planes of its samples.

        In the mean, a caption stays sharp while tissue, highlights and moving instruments blur. A known caption that
        the detector misses is kept for as long as its strokes are still there.
        """
        grey, size = cv2.cvtColor(mean, cv2.COLOR_RGB2GRAY), (mean.shape[1], mean.shape[0])
        detected = _detect(mean, samples, [each.box for each in self._captions])
        self._captions = [
            each
            for each in self._captions
            if each.box not in detected and _correlation(each.strokes, _strokes(grey, each.box)) >= MIN_SAME
        ]
        for box in detected:
            for same in [each for each in self._captions if _is_same_line(box, each.box)]:
                self._captions = [each for each in self._captions if each is not same]
                box = padded(union(box, same.box), 0, 0, size)
            self._captions.append(_Caption(box, _strokes(grey, box)))
        return [each.box for each in self._captions]


def find_text(rgb: np.ndarray) -> list[Box]:
    """Return the boxes of all readable text in a single image, where captions and lettering look the same."""
    size = rgb.shape[1], rgb.shape[0]
    return [_with_margin(line.box, size) for line in _candidates(rgb, (0, 0, *size)) if _is_readable(line, rgb)]


def _detect(mean: np.ndarray, samples: Sequence[np.ndarray], known: Sequence[Box]) -> list[Box]:
    """Return the boxes of the captions in a mean frame. A line inside a `known` box is accepted without checks.

    The surroundings of a new caption are searched again at full size, for the rest of it and for lines next to it.
    """
    size = mean.shape[1], mean.shape[0]
    lines, detected, searched = deque(_candidates(mean, (0, 0, *size))), list[Box](), list[Box]()
    while lines:
        line = lines.popleft()
        if container := next((box for box in (*known, *detected) if share_within(line.box, box) >= 0.95), None):
            detected.append(container)
        elif _is_caption(line, mean, samples):
            detected.append(_with_margin(line.box, size))
            if not any(share_within(line.box, area) > 0.5 for area in searched):
                searched.append(padded(line.box, AROUND[0] * min(line.box[2:]), AROUND[1] * min(line.box[2:]), size))
                lines += _candidates(mean, searched[-1])
    return list(dict.fromkeys(detected))


def _candidates(rgb: np.ndarray, area: Box) -> list[Line]:
    """Return the detector's lines in an area of an image that have the shape of text."""
    max_height = MAX_HEIGHT * min(rgb.shape[:2])
    return [
        replace(line, box=(area[0] + line.box[0], area[1] + line.box[1], *line.box[2:]))
        for line in detect_lines(rgb[box_to_slices(area)])
        if _aspect_ratio(line.box) >= MIN_ASPECT and min(line.box[2:]) <= max_height
    ]


def _is_readable(line: Line, rgb: np.ndarray) -> bool:
    """Return whether a line can be read either way up. A rotated recording has rotated captions."""
    crop = rgb[box_to_slices(line.box)]
    turns = [0, 2] if line.box[2] > line.box[3] else [1, 3]
    turns = turns if _aspect_ratio(line.box) >= MIN_UNREAD_ASPECT else turns[:1]
    return any(count_characters(np.ascontiguousarray(np.rot90(crop, turn))) >= MIN_CHARACTERS for turn in turns)


def _is_caption(line: Line, mean: np.ndarray, samples: Sequence[np.ndarray]) -> bool:
    """Return whether a line stays at one place and is text. Lettering on an instrument moves, and is seldom level."""
    strokes = [_strokes(sample, line.box) for sample in samples]
    overall = _correlation(strokes[0], strokes[-1]) if len(samples) > 1 else 0
    if not line.is_level:
        return overall >= MIN_SAME and _is_readable(line, mean)
    if overall >= MIN_FIXED and line.score >= MIN_UNREAD_SCORE and _aspect_ratio(line.box) >= MIN_UNREAD_ASPECT:
        return True
    # At one or two frames a second, a brief caption may show in only one sample.
    is_steady = len(samples) <= 2 or any(
        _correlation(*pair) >= MIN_STEADY and not _has_moved(line.box, pair[0], later)
        for pair, later in zip(pairwise(strokes), samples[1:], strict=True)
    )
    return is_steady and _is_readable(line, mean)


def _has_moved(box: Box, strokes: np.ndarray, later: np.ndarray) -> bool:
    """Return whether the strokes that were in a box match clearly better at another place in a later frame."""
    reach = min(box[2:])
    around = padded(box, 2 * reach, 2 * reach, (later.shape[1], later.shape[0]))
    matches = cv2.matchTemplate(_strokes(later, around), strokes, cv2.TM_CCORR_NORMED)
    return matches.max() >= MIN_FIXED and matches[box[1] - around[1], box[0] - around[0]] < matches.max() - 0.2


def _is_same_line(box: Box, other: Box) -> bool:
    both = union(box, other)
    return share_within(box, other) > 0 and both[2] * both[3] <= 1.05 * (box[2] * box[3] + other[2] * other[3])


def _with_margin(box: Box, size: tuple[int, int]) -> Box:
    along, across = MARGIN_ALONG * min(box[2:]), MARGIN_ACROSS * min(box[2:]) + 1
    return padded(box, along, across, size) if box[2] > box[3] else padded(box, across, along, size)


def _aspect_ratio(box: Box) -> float:
    return max(box[2:]) / min(box[2:])


def _strokes(grey: np.ndarray, box: Box) -> np.ndarray:
    """Return the fine detail along a line of text. That leaves out edges that run with it, such as a shaft's."""
    crop = cv2.blur(grey[box_to_slices(box)].astype(np.float32), (2, 2))
    return crop - cv2.blur(crop, (7, 1) if box[2] > box[3] else (1, 7))


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6))
