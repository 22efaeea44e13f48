"""Tests how reviews are matched to episodes."""

import random

import pytest

from ml.analysis.report.types import Span
from ml.analysis.review import clip_around
from tests.ml.analysis.reviews import NEW, episode, laid, review


def summary(entries):
    return [(entry.label, entry.origin, entry.verdict, entry.counts) for entry in entries]


def test_a_trim_leaves_the_models_finding_as_it_was():
    found = episode(10, 20)
    (entry,) = laid([found], review("confirmed", found, span=(12, 15), on=NEW))
    assert (entry.start_s, entry.end_s, entry.model, entry.carried_over) == (12, 15, found, False)


@pytest.mark.parametrize(
    ("verdict", "now", "carries"),
    [
        ("confirmed", episode(10.4, 19), True),
        ("rejected", episode(10.4, 19), True),
        ("confirmed", episode(11, 60), True),
        ("rejected", episode(11, 60), False),  # most of it was never judged
        ("rejected", episode(13, 14), True),
        ("rejected", episode(15, 15), True),
        ("confirmed", episode(18, 40), False),
        ("confirmed", episode(10, 20, x=700), False),  # another bleed at the same time
        ("rejected", episode(10, 20, x=700), False),
        ("confirmed", episode(14, 20, x=700), True),  # the camera may have moved by then
    ],
)
def test_a_verdict_carries_over_only_to_the_same_bleed(verdict, now, carries):
    entries = laid([now], review(verdict, episode(10, 20)))
    if carries:
        assert summary(entries) == [("1", "model", verdict, verdict == "confirmed")] and entries[0].carried_over
    else:
        assert sorted(summary(entries)) == [
            ("1", "model", "unreviewed", True),
            ("A1", "earlier", verdict, verdict == "confirmed"),
        ]


def test_two_bleeds_at_once_keep_their_own_verdicts():
    left, right = episode(10, 20, x=100), episode(10, 20, x=250)
    entries = laid([right, left], review("rejected", left, 1), review("confirmed", right, 2))
    assert [entry.verdict for entry in entries] == ["confirmed", "rejected"]


def test_a_review_made_on_this_analysis_comes_first():
    found = episode(10, 20)
    entries = laid([found], review("confirmed", found), review("rejected", found, on=NEW))
    assert summary(entries) == [("1", "model", "rejected", False), ("A1", "earlier", "confirmed", True)]


def test_an_added_episode_joins_one_that_a_later_analysis_finds():
    assert summary(laid([episode(11, 19)], review("confirmed", span=(10, 20)))) == [("1", "added", "confirmed", True)]
    assert len(laid([episode(11, 19)], review("confirmed", span=(10, 20), on=NEW))) == 2


@pytest.mark.parametrize(
    "earlier", [review("confirmed", span=(12, 13)), review("confirmed", episode(11, 14), span=(12, 13))]
)
def test_a_persons_times_never_replace_a_longer_episode_that_nobody_has_seen(earlier):
    found, own = laid([episode(10, 20)], earlier)
    assert (found.verdict, found.start_s, found.end_s) == ("unreviewed", 10, 20)
    assert (own.label, own.counts, own.overlaps) == ("A1", True, [1])


def test_a_possible_episode_counts_only_once_it_is_confirmed():
    found = [episode(1, 2, score=0.5), episode(4, 5, score=0.49), episode(7, 8, score=0.1)]
    entries = laid(found, review("confirmed", found[2], 3, on=NEW))
    assert [(e.likely, e.counts, e.needs_review) for e in entries] == [
        (True, True, True),
        (False, False, True),
        (False, True, False),
    ]


def test_a_comment_on_an_episode_that_is_gone_still_shows():
    blank, said = review("unreviewed", episode(1, 2)), review("unreviewed", episode(5, 6), comments=["Odd"])
    assert summary(laid([], blank, said)) == [("A1", "earlier", "unreviewed", False)]


def test_no_review_and_no_episode_is_lost_or_doubled():
    rng = random.Random(0)

    def some():
        return [episode(at := rng.uniform(0, 60), at + rng.uniform(0, 20), rng.uniform(0, 500)) for _ in range(6)]

    for _ in range(100):
        reviews = [review(rng.choice(["confirmed", "rejected"]), old, n) for n, old in enumerate(some(), 1)]
        entries = laid(some(), *reviews)
        assert sorted(entry.review.id for entry in entries if entry.review) == sorted(one.id for one in reviews)
        assert sorted(entry.episode for entry in entries if entry.model) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("span", "duration_s", "clip"),
    [((100, 104), 600, (87, 117)), ((100, 300), 600, (95, 125)), ((2, 4), 600, (0, 30)), ((598, 599), 600, (570, 600)),
     ((3, 5), 8, (0, 8))],
)  # fmt: skip
def test_a_clip_has_30_s_and_the_onset(span, duration_s, clip):
    assert clip_around(Span(start_s=span[0], end_s=span[1]), duration_s) == Span(start_s=clip[0], end_s=clip[1])
