import shutil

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


def test_what_is_no_bundle_is_named_with_the_cause(tmp_path):
    (tmp_path / "model.pt").write_bytes(b"\x80\x04")
    with pytest.raises(BadInput, match=r"model\.pt: not a model bundle"):
        open_bundle(tmp_path / "model.pt")
    with pytest.raises(BadInput, match=r"has no card\.json"):
        open_bundle(tmp_path)
    (tmp_path / CARD).write_text('{"name": "x", "classes": ["liver"]}')
    with pytest.raises(BadInput, match=r"card\.json: classes"):
        open_bundle(tmp_path)
