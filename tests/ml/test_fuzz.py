"""Fuzz tests: a damaged mask store, bundle, recipe or DICOM file gives a result or BadInput."""

import io
import zipfile

import numpy as np
import pytest
from pydicom import uid

from ml.analysis.describe import describe
from ml.analysis.store import Store, mask_file_path
from ml.segment.bundle import CARD, ONNX_MODEL, open_bundle
from ml.segment.engine import Segmenter
from ml.segment.stills import segment_image
from ml.training.recipe import RECIPES
from ml.video.probe import probe
from ml.video.recording import read_recording
from tests.ml.bleeding.scenes import Disc, Scene
from tests.ml.fuzz import assert_handles_corruption, corrupt_copies
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import as_jpegs, save, save_dicom, shown, textured


def corrupt_members(path, count):
    """Yield copies of a zip with damaged members but correct checksums, as a faulty program would write."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name, content in members.items():
        for copy in corrupt_copies(content, count, as_text=name.endswith(".json")):
            with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
                for other, kept in (members | {name: copy}).items():
                    archive.writestr(other, kept)
            yield zipped.getvalue()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")  # numpy, on a damaged header
def test_the_mask_store(tmp_path, monkeypatch):
    Scene([Disc(300, 180, 90)], seconds=0.4, size=(64, 36), tip=lambda s: 500).store(tmp_path)
    monkeypatch.setattr("ml.analysis.describe.write_results", lambda *_: None)
    mask_file, about = mask_file_path(tmp_path, 0), tmp_path / "masks/about.json"

    def read():
        describe(tmp_path, tmp_path)
        Store(tmp_path).key_frame(0)

    assert_handles_corruption(
        mask_file, [*corrupt_copies(mask_file.read_bytes(), 40), *corrupt_members(mask_file, 12)], read
    )
    assert_handles_corruption(about, corrupt_copies(about.read_bytes(), 30, as_text=True), read)


@pytest.mark.parametrize("name", [CARD, ONNX_MODEL, "zip"])
def test_a_bundle(tmp_path, name):
    bundle = toy_model(tmp_path / "toy")
    bundle.write_zip(tmp_path / "toy.zip")
    path, given = (tmp_path / "toy.zip",) * 2 if name == "zip" else (bundle.path / name, bundle.path)
    copies = corrupt_copies(path.read_bytes(), 50, as_text=name == CARD)
    assert_handles_corruption(path, copies, lambda: segment_image(Segmenter(open_bundle(given), 1), textured()))


def test_a_recipe(tmp_path):
    (path := tmp_path / "recipe.toml").write_text(RECIPES.shipped()["eugnet-gridmask"].split("\n", 2)[2], "utf-8")
    assert_handles_corruption(
        path, corrupt_copies(path.read_bytes(), 150, as_text=True), lambda: RECIPES.load(path).model_dump_json()
    )


@pytest.mark.parametrize("syntax", [uid.JPEGBaseline8Bit, uid.MPEG4HP41F])
def test_dicom(tmp_path, syntax):
    pictures = [np.full((32, 32, 3), 100, np.uint8)] * 2
    frames = [save(tmp_path / "a.h264", pictures).path.read_bytes()] if syntax == uid.MPEG4HP41F else as_jpegs(pictures)
    part = save_dicom(tmp_path / "IM1", frames, syntax, FrameTime=40)
    preamble, content = part.path.read_bytes()[:132], part.path.read_bytes()[132:]
    copies = (preamble + copy for copy in corrupt_copies(content, 40))
    assert_handles_corruption(part.path, copies, lambda: (probe(part), shown(read_recording([part]), size=(32, 32))))
