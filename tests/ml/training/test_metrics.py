from dataclasses import astuple

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score, jaccard_score

from ml.datasets.sample import IGNORE
from ml.training.metrics import Confusion, confusion, scores


@pytest.mark.filterwarnings("ignore::UserWarning")  # scikit-learn remarks on frames that lack a class
def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    counts, pairs = [], []
    for labelled, found in [(0.1, 0.1), (0.5, 0.2), (0, 0.1), (0.2, 0), (0, 0), (1, 0.7), (1, 1)]:
        noise = rng.random((rng.integers(20, 40), 30))
        labels = (noise < labelled).astype(np.uint8)
        mask = np.where(rng.random(noise.shape) < 0.3, rng.random(noise.shape), noise) < found
        labels[rng.random(noise.shape) < 0.1] = IGNORE
        counts.append(confusion(mask, labels))
        pairs.append((labels[labels != IGNORE], mask[labels != IGNORE].astype(np.uint8)))
    pooled = [np.concatenate(side) for side in zip(*pairs, strict=True)]

    got = scores(counts)

    assert got.dice == pytest.approx(f1_score(*pooled))
    assert got.iou == pytest.approx(jaccard_score(*pooled))
    shown = [pair for pair in pairs if np.any(pair)]
    assert got.frame_dice == pytest.approx(np.mean([f1_score(*pair) for pair in shown]))
    ious = [jaccard_score(*pair) for pair in shown]
    assert (got.frame_iou, got.frame_iou_sd) == pytest.approx((np.mean(ious), np.std(ious, ddof=1)))
    assert got.balanced_accuracy == pytest.approx(np.mean([balanced_accuracy_score(*pair) for pair in pairs]))
    assert got.mean_iou == pytest.approx(np.mean([jaccard_score(*pair, average="macro") for pair in pairs]))
    assert got.mean_dice == pytest.approx(np.mean([f1_score(*pair, average="macro") for pair in pairs]))


def test_a_clean_frame_has_no_dice_unless_something_is_found_on_it():
    assert Confusion(tn=100).dice is None
    assert Confusion(fp=1, tn=99).dice == 0


def test_false_foreground_on_a_clean_frame_lowers_the_pooled_score():
    assert scores([Confusion(tp=10, tn=90), Confusion(fp=20, tn=80)]).dice == 0.5


@pytest.mark.parametrize("frames", [[], [confusion(np.ones((4, 4), bool), np.full((4, 4), IGNORE, np.uint8))]])
def test_nothing_labelled_gives_no_score(frames):
    assert set(astuple(scores(frames))) == {None}
