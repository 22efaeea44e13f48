import shutil
import zipfile

import pytest

from ml.errors import BadInput
from ml.segment.bundle import CARD, FILES, open_bundle


def test_the_default_model_is_small_and_says_where_it_came_from():
    bundle = open_bundle()
    assert sum(len(bundle.read(name)) for name in FILES) < 15e6
    assert "CC BY-NC-SA 4.0" in bundle.card.licence
    assert bundle.card.data and bundle.card.limits


def test_a_folder_and_its_zips_are_one_model(tmp_path):
    bundle = open_bundle()
    bundle.write_zip(tmp_path / "ours.zip")
    theirs = shutil.make_archive(tmp_path / "theirs", "zip", bundle.path.parent, bundle.path.name)
    assert open_bundle(tmp_path / "ours.zip").sha256 == open_bundle(theirs).sha256 == bundle.sha256


def test_an_invalid_bundle_is_rejected_with_the_cause(tmp_path):
    (tmp_path / "model.pt").write_bytes(b"\x80\x04")
    with pytest.raises(BadInput, match=r"model\.pt: not a model bundle"):
        open_bundle(tmp_path / "model.pt")
    with pytest.raises(BadInput, match=r"has no card\.json"):
        open_bundle(tmp_path)
    (tmp_path / CARD).write_text('{"name": "x", "classes": ["liver"]}')
    with pytest.raises(BadInput, match=r"card\.json: classes"):
        open_bundle(tmp_path)


@pytest.mark.parametrize(
    ("folders", "compression", "cause"),
    [(["old/", "new/"], zipfile.ZIP_DEFLATED, "zip one model alone"), ([""], zipfile.ZIP_BZIP2, "with Deflate")],
)
def test_a_zip_of_two_models_or_one_that_could_inflate_without_bound_is_refused(tmp_path, folders, compression, cause):
    with zipfile.ZipFile(tmp_path / "model.zip", "w", compression) as archive:
        for folder in folders:
            archive.writestr(folder + CARD, '{"name": "x", "classes": ["blood"]}')
    with pytest.raises(BadInput, match=cause):
        open_bundle(tmp_path / "model.zip")


def test_a_zip_with_a_missing_start_is_rejected(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "model.zip", "w") as archive:
        archive.writestr(CARD, "{}")
    path.write_bytes(path.read_bytes()[10:])
    with pytest.raises(BadInput, match="not a folder or a readable zip"):
        open_bundle(path)
