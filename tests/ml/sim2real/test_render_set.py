import shutil
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from ml.datasets.export import export_dataset
from ml.datasets.splits import split_by_case
from ml.errors import BadInput
from ml.progress import no_progress
from ml.sim2real.backgrounds import Backgrounds, RealFrame
from ml.sim2real.folder import read_metadata
from ml.sim2real.render_set import render_set
from ml.sim2real.settings import RenderSettings, VideoSettings
from ml.sim2real.sources import Sources, find_images
from ml.sim2real.video import render_video
from ml.training.evaluation import held_out
from ml.video.source import Part
from tests.ml.segment.toy_model import toy_model
from tests.ml.sim2real.material import (
    TISSUE,
    Stop,
    contents,
    frame,
    labelled,
    renders,
    samples_of,
    save,
    small,
    stills,
    stop_at,
)
from tests.webapp.material import recording


def test_a_stopped_run_resumes_to_the_same_files(tmp_path):
    sources = Sources(samples_of(labelled(tmp_path / "real")))
    render_set(small(23), sources, tmp_path / "whole")
    with pytest.raises(Stop):
        render_set(small(23), sources, tmp_path / "resumed", progress=stop_at(0.94))
    assert not read_metadata(tmp_path / "resumed").complete
    assert render_set(small(23), sources, tmp_path / "resumed").frames == 23
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_another_run_or_a_real_dataset_is_never_written_into(tmp_path):
    renders(tmp_path / "renders", 1)
    for folder in (tmp_path / "renders", labelled(tmp_path / "real")):
        before = contents(folder)
        with pytest.raises(BadInput, match="Choose a new folder"):
            render_set(small(1, seed=5), Sources(), folder)
        assert contents(folder) == before


def test_renders_are_never_held_out_wherever_they_are_put(tmp_path):
    export_dataset(renders(tmp_path / "renders"), "coco", tmp_path / "coco")
    labelled(tmp_path / "set" / "train", cases="abcde")
    for split in ("val", "test"):
        shutil.copytree(tmp_path / "renders", tmp_path / "set" / split)
    samples = samples_of(tmp_path / "set") + samples_of(tmp_path / "coco")
    assert sum(sample.synthetic for sample in samples) == 12
    assert {sample.split for sample in split_by_case(samples) if sample.synthetic} == {"train"}
    assert not any(sample.synthetic for sample in held_out(samples))


def test_backgrounds_come_only_from_cases_that_training_does_not_hold_out(tmp_path):
    for split, cases in {"train": "ab", "val": "c", "test": "d"}.items():
        labelled(tmp_path / "split" / split, cases)
    assert render_set(small(1), Sources(samples_of(tmp_path / "split")), tmp_path / "1").background_cases == ["a", "b"]
    unsplit = samples_of(labelled(tmp_path / "unsplit", "abcde"))
    trained = sorted(sample.case for sample in split_by_case(unsplit) if sample.split == "train")
    assert render_set(small(1), Sources(unsplit), tmp_path / "2").background_cases == trained


def test_a_background_shows_neither_instrument_nor_border():
    rgb, mask = frame(width=320, height=240)
    rgb[np.hypot(*(np.mgrid[:240, :320] - np.array([120, 160])[:, None, None])) > 140] = 0
    backgrounds, rng = Backgrounds([RealFrame.from_arrays("a", rgb, mask)], 160, 128), np.random.default_rng(0)
    for _ in range(20):
        tissue = backgrounds.pick(rng)[0].astype(int)
        assert (tissue[..., 0] - tissue[..., 2]).min() > 60


def test_the_lamps_glare_is_no_background():
    (lit, mask), (glaring, _) = frame(), frame(tissue=(255, 250, 240))
    assert Backgrounds(
        [RealFrame.from_arrays("lit", lit, mask), RealFrame.from_arrays("glaring", glaring, mask)], 160, 128
    ).cases == ["lit"]


def test_unlabelled_footage_is_masked_by_the_model_and_keeps_its_name_to_itself(tmp_path):
    video = Part(recording(tmp_path / "part", seconds=2), "Jane Doe.mp4")
    sources = Sources((), find_images(stills(tmp_path / "Jane Doe")), [video], toy_model(tmp_path / "model"))
    frames = sources.gather(no_progress, use_labels=True)
    assert {frame.case for frame in frames} == {"stills 1", "recording 1"}
    assert all(0.01 < frame.instrument(0.5).mean() < 0.2 for frame in frames)
    render_set(small(1), sources, tmp_path / "out")
    assert not any(b"Jane" in content for content in contents(tmp_path / "out").values())


def test_views_outside_a_body_are_used_only_on_a_bench(tmp_path):
    room, model = find_images(stills(tmp_path / "room", tissue=(150, 150, 150))), toy_model(tmp_path / "model")
    with pytest.raises(BadInput, match="inside of a body"):
        Sources(pictures=room, model=model).gather(no_progress, use_labels=True)
    assert len(Sources(pictures=room, model=model, bench=True).gather(no_progress, use_labels=True)) == 4


def test_what_cannot_be_rendered_leaves_nothing_behind(tmp_path):
    bad_inputs = {
        "too small: .* is 60×40": (small(), Sources(pictures=find_images(stills(tmp_path / "s", width=60, height=40)))),
        "only validation, test or synthetic": (small(), Sources(renders(tmp_path / "renders", 1))),
        "nothing to render": (small(instruments=()), Sources()),
        "free of instruments": (small(), Sources(samples_of(labelled(tmp_path / "full", width=84, height=66)))),
    }
    for cause, (settings, sources) in bad_inputs.items():
        with pytest.raises(BadInput, match=cause):
            render_set(settings, sources, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_film_shows_moving_instruments_and_a_bleed_where_its_masks_say(tmp_path):
    with av.open(render_video(VideoSettings(seconds=1.2, width=224, height=128), tmp_path)) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    blood, instrument = (
        [cv2.imread(path, cv2.IMREAD_GRAYSCALE) > 0 for path in sorted((tmp_path / "masks" / name).iterdir())]
        for name in ("blood", "instrument")
    )
    assert len(frames) == len(blood) == len(instrument) == 30
    assert not blood[8].any()
    assert 0 < blood[14].mean() < blood[-1].mean() > 0.04
    red, green, _ = frames[-1][blood[-1]].mean(axis=0)
    assert green < 0.4 * red
    assert (instrument[0] ^ instrument[9]).mean() > 0.01


def test_a_model_that_cannot_tell_a_face_from_tissue_is_watched_by_the_default_one(tmp_path, monkeypatch):
    monkeypatch.setattr("ml.segment.selection.open_bundle", lambda: toy_model(tmp_path / "watcher"))
    stills(tmp_path / "stills" / "body", 2)
    stills(tmp_path / "stills" / "room", 3, tissue=(90, 120, 160))
    real = Sources(pictures=find_images(tmp_path / "stills"), model=toy_model(tmp_path / "own", inside=False))
    assert [frame.case for frame in real.gather(lambda _: None, use_labels=False)] == ["stills 1"] * 2


def test_a_labelled_frame_with_no_instrument_is_used_only_if_it_shows_a_body(tmp_path):
    for case, tissue in {"body": TISSUE, "room": (150, 150, 150)}.items():
        rgb, mask = frame(tissue=tissue)
        save(tmp_path / "train/images" / f"{case}__0.png", rgb)
        save(tmp_path / "train/instrument" / f"{case}__0.png", 0 * mask)
    labelled(tmp_path / "val", "v")
    real = Sources(samples_of(tmp_path), model=toy_model(tmp_path / "model"))
    assert [each.case for each in real.gather(no_progress, use_labels=True)] == ["body"]
    assert len(replace(real, bench=True).gather(no_progress, use_labels=True)) == 2


def test_the_largest_renders_find_a_background_in_frames_as_large(tmp_path):
    real = Sources(samples_of(labelled(tmp_path / "real", "a", width=1920, height=1080)))
    assert render_set(RenderSettings(count=1, width=1920, height=1080), real, tmp_path / "out").frames == 1
