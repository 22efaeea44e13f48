import pytest

from ml.analysis.report.types import Redaction
from ml.errors import BadInput
from ml.redaction.edits import Timeline, apply_edits, check_redaction, merge, rect_to_box, split_by_part

CAPTION = (10, 10, 200, 30)


def redaction(kind, start_s, end_s, box=None):
    return Redaction(kind=kind, start_s=start_s, end_s=end_s, box=box and rect_to_box(box))


def test_restoring_removes_only_its_own_kind_place_and_time():
    others = [
        redaction("text", 0, 9, (10, 300, 200, 30)),
        redaction("outside", 0, 9),
        redaction("outside", 0, 9, CAPTION),
    ]
    manual, restored = redaction("manual", 3, 4, CAPTION), redaction("text", 2, 5, (14, 8, 190, 30))
    assert apply_edits([redaction("text", 0, 9, CAPTION), *others], [manual], [restored]) == [
        redaction("text", 0, 2, CAPTION),
        *others,
        manual,
        redaction("text", 5, 9, CAPTION),
    ]


def test_restoring_a_time_range_leaves_its_text_hidden():
    text = redaction("text", 0, 9, CAPTION)
    assert apply_edits([text, redaction("outside", 2, 4)], [], [redaction("manual", 0, 9)]) == [text]


def test_merging_joins_the_same_area_across_a_seam_but_not_across_a_pause():
    found = [
        redaction("text", 0, 5, CAPTION),
        redaction("text", 5, 7, (8, 10, 200, 32)),
        redaction("text", 8, 9, CAPTION),
    ]
    assert merge(found) == [redaction("text", 0, 7, (8, 10, 202, 32)), found[2]]
    assert found[0].end_s == 5


def test_a_frame_is_hidden_if_it_is_shown_at_any_time_in_the_range():
    timeline = Timeline([redaction("manual", 10.3, 10.8), redaction("manual", 12, 13)])
    assert [second for second in range(15) if timeline.during(second, second + 1)] == [10, 12]


def test_each_part_gets_its_redactions_in_its_own_time():
    parts = split_by_part([redaction("manual", 8, 13)], [10, 10, 10])
    assert parts == [[redaction("manual", 8, 13)], [redaction("manual", 0, 3)], []]


@pytest.mark.parametrize(
    ("start_s", "end_s", "box", "cause"),
    [
        (3, 3, None, "before its end"),
        (-1, 3, None, "at 0 or later"),
        (10, 12, None, "lasts only 10.0 s"),
        (0, 5, (640, 0, 20, 20), "640×360"),
        (0, 5, (5, 5, 0, 20), "covers no part"),
        (0, 5, (50, 50, -20, -20), "covers no part"),
    ],
)
def test_a_redaction_that_would_hide_nothing_is_refused(start_s, end_s, box, cause):
    with pytest.raises(BadInput, match=cause):
        check_redaction(redaction("manual", start_s, end_s, box), (640, 360), 10)
