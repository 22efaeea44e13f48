import io

import numpy as np
from PIL import Image

from ml.analysis.report.style import MASK_COLOURS
from ml.datasets.sample import IGNORE
from ml.previews import archive, build
from ml.previews.archive import draw_mask_layer
from ml.progress import no_progress
from tests.ml.segment.toy_model import toy_model
from tests.ml.training.tiny import drawn_samples


def test_layer_is_transparent_except_for_classes_and_ignored_pixels():
    blood, instrument = np.zeros((2, 720, 1280), np.uint8)
    blood[:200, :200], instrument[400:, :200], instrument[:200, 1000:] = 1, 1, IGNORE
    drawn = Image.open(io.BytesIO(draw_mask_layer({"blood": blood, "instrument": instrument}, 1280, 720))).convert(
        "RGBA"
    )
    assert drawn.size == (640, 360)
    assert [drawn.getpixel(at)[:3] for at in ((50, 50), (50, 300))] == [
        MASK_COLOURS["blood"],
        MASK_COLOURS["instrument"],
    ]
    assert drawn.getpixel((300, 180))[3] == 0 < drawn.getpixel((600, 50))[3]


def test_a_comparison_keeps_an_even_sample_with_each_models_masks(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "MAX_COMPARED_FRAMES", 3)
    models = [toy_model(tmp_path / "both"), toy_model(tmp_path / "tools", ["instrument"])]
    build.write_comparison_previews(models, drawn_samples(tmp_path / "set"), tmp_path, no_progress)
    with (tmp_path / archive.FILE).open("rb") as file:
        frames = archive.read_frames(file)
        assert [frame.case for frame in frames] == ["a", "b", "c"]
        both, tools = frames[0].models
        assert both.dice["blood"] > 0.9 and "blood" not in tools.dice and frames[0].disagreement == 0
        assert archive.read_file(file, "0", both.layer) != archive.read_file(file, "0", tools.layer)
