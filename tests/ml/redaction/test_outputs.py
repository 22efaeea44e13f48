"""A name that is burned into a recording cannot be read in any output."""

import cv2
import numpy as np
import pytest
from pypdf import PdfReader

from ml.analysis.options import Options
from ml.analysis.plan import make_plan
from ml.analysis.redact import PlainVideo, apply_redactions, find_redactions
from ml.analysis.report.types import Report
from ml.analysis.store import Store
from ml.correct.suggestions import FrameSuggester
from ml.datasets.images import read_image
from ml.progress import no_progress
from ml.sim2real.render_set import render_set
from ml.sim2real.settings import RenderSettings
from ml.sim2real.sources import Sources
from tests.ml.analysis.cases import read_video, run
from tests.ml.redaction.captions import burn_in, ink, needs_tesseract, read_text
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import BLOOD, save, textured

pytestmark = needs_tesseract
SIZE = (384, 224)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Return a recording in which a pool grows below a name, and a model."""
    folder, images = tmp_path_factory.mktemp("case"), []
    for number in range(15):
        pool = cv2.circle(np.zeros(SIZE[::-1], np.uint8), (300, 170), 10 + 3 * number, 1, -1)
        image = np.where(pool[..., None], textured(BLOOD, SIZE), textured(size=SIZE))
        images.append(burn_in(image, ink(image.shape, at=(120, 50), height=22)))
    return save(folder / "case.mp4", images, rate=5), (toy_model(folder / "toy"),)


def frames_of(path):
    return [image for _, image in read_video(path)]


def images_in(results):
    overlay = results / "overlay.mp4"
    return ({"overlay": frames_of(overlay)} if overlay.exists() else {}) | {
        "key frames": [Store(results).key_frame(second)[1] for second in range(3)],
        "PDF": [
            np.array(each.image.convert("RGB"))
            for page in PdfReader(results / "report.pdf").pages
            for each in page.images
        ],
    }


def legible(outputs):
    assert all(outputs.values())
    return {name for name, images in outputs.items() if any(map(read_text(images).count, ("MARG", "HOLLO", "OWAY")))}


def made_from(results, plan, folder):
    report = Report.model_validate_json((results / "report.json").read_bytes())
    video, suggester = PlainVideo(plan, report), FrameSuggester(plan, results / "frames.csv", report.redactions)
    video.write_all(folder / "plain.mp4", folder / "work")
    video.write_clip(folder / "clip.mp4", 1.2, 1.8)
    return {
        "plain copy": frames_of(folder / "plain.mp4"),
        "clip": frames_of(folder / "clip.mp4"),
        "correction frames": [
            one.rgb for one in (suggester.frame_at(1), *suggester.suggest_uncertain(2, [], no_progress))
        ],
    }


@pytest.mark.parametrize("options", [{}, {"quick": True}, {"bench": True, "overlay": False}], ids=str)
def test_no_output_of_an_analysis_shows_the_name(tmp_path, case, options):
    part, models = case
    results = run(part, tmp_path / "out", models=models, **options)
    assert [(each["kind"], each["start_s"], each["end_s"]) for each in results.report["redactions"]] == [("text", 0, 3)]
    plan = make_plan([part], Options(models))
    assert not legible(images_in(results.folder) | made_from(results.folder, plan, tmp_path))


def test_unchecked_results_show_the_name_until_they_are_checked_but_nothing_new_does(tmp_path, case):
    part, models = case
    results, plan = run(part, tmp_path / "out", models=models, redact=False), make_plan([part], Options(models))
    assert results.report["redactions"] is None and "redaction was turned off" in results.notices
    assert legible(images_in(results.folder)) == {"overlay", "key frames", "PDF"}
    assert not legible(made_from(results.folder, plan, tmp_path))
    apply_redactions(plan, results.folder, results.folder, find_redactions(plan, results.folder))
    assert not legible(images_in(results.folder))


def test_a_synthetic_set_does_not_show_the_name(tmp_path, case):
    part, (model,) = case
    sources = Sources(videos=[part], model=model)
    render_set(RenderSettings(count=6, width=192, height=128), sources, tmp_path)
    renders = [read_image(path) for path in sorted(tmp_path.glob("images/*"))]
    outputs = {
        "real frames": [frame.rgb() for frame in sources.gather(no_progress, use_labels=False)],
        "renders": [image[::down, ::across] for image in renders for down in (1, -1) for across in (1, -1)],
    }
    assert not legible(outputs)
