"""What redaction does to the figures, and how a changed list is applied to finished results."""

import cv2
import numpy as np
import pytest

from ml.analysis import plan
from ml.analysis.describe import describe
from ml.analysis.options import Options
from ml.analysis.redact import apply_redactions
from ml.analysis.report.types import Redaction
from ml.analysis.store import Store
from ml.correct.suggestions import FrameSuggester
from ml.errors import BadInput
from ml.progress import no_progress
from ml.redaction.edits import rect_to_box
from ml.sim2real.sources import Sources
from tests.ml.analysis.cases import SIZE, XS, YS, Results, operation, pool, room, run, write_masks
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import save

BOX = (150, 50, 80, 80)  # over the right half of the pool
INSIDE_BOX, AWAY = np.s_[54:126, 154:226], np.s_[100:140, 20:100]


def manual(start_s, end_s, box=None):
    return Redaction(kind="manual", start_s=start_s, end_s=end_s, box=box and rect_to_box(box))


def is_flat(image, area):
    return np.abs(np.diff(image[area].astype(int), axis=1)).mean() < 1.2


def flat_frames(results, area):
    return [number for number, (_, image) in enumerate(results.overlay()) if is_flat(image, area)]


@pytest.fixture
def models(tmp_path):
    return (toy_model(tmp_path / "toy"),)


@pytest.fixture
def part(tmp_path):
    return save(tmp_path / "a.mp4", [operation(28)] * 20, rate=5)


def test_hidden_pixels_are_left_out_of_the_figures(tmp_path, part, models):
    results = run(part, tmp_path / "out", models=models, redactions=(manual(0, 2, BOX), manual(3, 99)))
    field, blood = SIZE[0] * SIZE[1], pool(28).sum()
    expected = [blood / 2 / (field - 80 * 80)] * 10 + [blood / field] * 10
    assert results.column("blood_occupancy") == pytest.approx(expected, rel=0.08)
    assert max(abs(rate) for rate in results.column("blood_rate_px_s") if rate is not None) < 50
    assert flat_frames(results, INSIDE_BOX)[:10] == list(range(10)) and flat_frames(results, AWAY) == list(
        range(15, 20)
    )
    assert [each["end_s"] for each in results.report["redactions"]] == [2, 4]


def test_a_pool_that_a_redaction_uncovers_is_no_bleed(tmp_path, models):
    part = save(tmp_path / "a.mp4", [operation(28)] * 75, rate=5)
    results = run(part, tmp_path / "out", models=models, overlay=False, redactions=(manual(0, 8, (110, 40, 80, 80)),))
    assert results.column("blood_px")[39] == 0 < results.column("blood_px")[40]
    assert results.report["episodes"] == []


def test_a_frame_that_is_all_hidden_has_no_figures(tmp_path, part, models):
    results = run(part, tmp_path / "out", models=models, redactions=(manual(0, 1, (0, 0, 999, 999)),))
    assert [occupancy is None for occupancy in results.column("blood_occupancy")] == [True] * 5 + [False] * 15


def test_a_changed_list_changes_the_images_and_can_be_undone(tmp_path, part, models, monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_S", 2)
    first, case = run(part, tmp_path / "first", models=models), plan.make_plan([part], Options())
    redactions = [manual(0, 3, BOX), manual(1, 2)]
    apply_redactions(case, first.folder, changed := tmp_path / "changed", redactions)
    (changed / "frames.csv").write_bytes((first.folder / "frames.csv").read_bytes())
    results = Results(changed)
    assert results.report == first.report | {"redactions": [each.model_dump() for each in redactions]}
    assert set(flat_frames(results, INSIDE_BOX)) >= set(range(15)) and flat_frames(results, AWAY) == list(range(5, 10))
    observation, key_frame = Store(changed).key_frame(0)
    right = np.s_[100:140, round(0.6 * key_frame.shape[1]) : -60]
    assert is_flat(key_frame, right) and not observation.blood[right].any() and observation.blood.any()
    assert describe(changed, tmp_path).redactions == redactions

    apply_redactions(case, changed, changed, [])
    assert all(np.array_equal(a[1], b[1]) for a, b in zip(first.overlay(), Results(changed).overlay(), strict=True))
    assert np.array_equal(Store(changed).key_frame(0)[1], Store(first.folder).key_frame(0)[1])
    assert (changed / "report.pdf").read_bytes() == (first.folder / "report.pdf").read_bytes()


def test_correction_frames_and_backgrounds_obey_a_users_redactions(tmp_path, part, models):
    redactions = [manual(0, 4, BOX), manual(0, 3)]
    results = run(part, tmp_path / "out", models=models, overlay=False)
    suggester = FrameSuggester(plan.make_plan([part], Options(models)), results.folder / "frames.csv", redactions)
    with pytest.raises(BadInput, match="blurred"):
        suggester.frame_at(2.9)
    [suggested] = suggester.suggest_uncertain(5, [], no_progress)
    assert (
        suggested.time_s >= 3 and is_flat(suggested.rgb, INSIDE_BOX) and not suggested.masks["blood"][INSIDE_BOX].any()
    )
    sources = Sources(videos=[part], model=models[0], redactions={part.path: redactions})
    frames = sources.gather(no_progress, use_labels=False)
    assert 0 < len(frames) <= 3 and all(is_flat(frame.rgb(), INSIDE_BOX) for frame in frames)


@pytest.fixture
def brief_exit(tmp_path):
    return save(
        tmp_path / "a.mp4", [room(4, (30, 60, 90)) if 12 <= number < 22 else operation() for number in range(35)]
    )


def test_frames_between_those_that_were_judged_take_the_more_private_verdict(tmp_path, brief_exit, monkeypatch):
    default = toy_model(tmp_path / "default")
    monkeypatch.setattr("ml.segment.selection.open_bundle", lambda: default)
    results = run(brief_exit, tmp_path / "out", models=(toy_model(tmp_path / "toy", ("blood",), inside=False),))
    assert flat_frames(results, AWAY) == list(range(11, 25))  # judged at 10, 15, 20 and 25


@pytest.mark.parametrize(
    ("options", "blurred"),
    [
        ({}, range(11, 25)),
        ({"bench": True}, []),
        ({"redact": False}, []),
        ({"restored": (manual(0, 0.8),)}, range(20, 25)),
    ],
    ids=["default", "bench", "no redact", "restored"],
)
def test_with_own_masks_outside_views_are_measured_but_blurred(tmp_path, brief_exit, monkeypatch, options, blurred):
    default = toy_model(tmp_path / "default")
    monkeypatch.setattr("ml.segment.selection.open_bundle", lambda: default)
    write_masks(tmp_path / "masks/blood", dict.fromkeys(range(35), pool(20) * np.uint8(255)))
    results = run(brief_exit, tmp_path / "out", masks=tmp_path / "masks", **options)
    assert None not in results.column("blood_px") and flat_frames(results, AWAY) == list(blurred)


@pytest.mark.parametrize("is_round", [False, True])
@pytest.mark.parametrize("small", [range(20, 40), range(35)], ids=["shrinks", "grows near the end"])
def test_occupancy_stays_when_the_field_of_view_changes_size(tmp_path, models, small, is_round):
    large = operation(30) * (np.hypot(XS - 128, YS - 72) < (110 if is_round else 999))[..., None]
    shrunk = np.pad(cv2.resize(large, (176, 100), interpolation=cv2.INTER_AREA), ((22, 22), (40, 40), (0, 0)))
    part = save(tmp_path / "a.mp4", [shrunk if number in small else large for number in range(40)], gop_size=4)
    occupancy = run(part, tmp_path / "out", models=models, overlay=False).column("blood_occupancy")
    assert occupancy == pytest.approx([pool(30).sum() / large.any(axis=2).sum()] * 40, rel=0.08)


def test_a_shadow_does_not_shrink_the_field(tmp_path, models):
    shaded = (operation(20) * np.clip(1.6 - np.hypot(XS - 150, YS - 80) / 55, 0, 1)[..., None]).astype(np.uint8)
    results = run(save(tmp_path / "a.mp4", [operation(20), shaded] * 2, gop_size=1), tmp_path / "out", models=models)
    assert all(observation.excluded is None for observation in Store(results.folder).read())
