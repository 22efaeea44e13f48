import json
import zipfile

import numpy as np
import pytest

from ml.analysis.store import Store, StoreWriter, mask_file_path, write_about
from ml.analysis.store_format import ARRAYS
from ml.bleeding.observer import Observer
from ml.errors import BadInput
from tests.ml.bleeding.scenes import Disc, Scene

SCENE = Scene([Disc(300, 180, 70, grows=(1, 4))], dark=(0.5, 1), tip=lambda s: 500, lens=300, size=(221, 127))


@pytest.fixture(scope="module")
def frames():
    observer = Observer(SCENE.geometry)
    return [(observer.observe(view), view.rgb) for view in SCENE.views()]


@pytest.fixture
def results(tmp_path, frames):
    for index, part in enumerate([frames[:60], [], frames[60:]]):
        with StoreWriter(mask_file_path(tmp_path, index), SCENE.geometry) as writer:
            for frame in part:
                writer.add(*frame)
    return tmp_path


def test_what_is_written_is_read_back(results, frames):
    store = Store(results)
    assert store.frames == len(frames)
    assert np.array_equal(store.geometry.field, SCENE.geometry.field)
    for read, (observation, _) in zip(store.read(), frames, strict=True):
        assert all(
            getattr(read, name) == getattr(observation, name) for name in ("frame", "time_s", "status", "figures")
        )
        assert all(np.array_equal(getattr(read, name), getattr(observation, name)) for name in ARRAYS)


def test_a_time_range_is_read_across_files(results):
    assert [observation.frame for observation in Store(results).read(4, 5.5)] == list(range(48, 67))


def test_a_key_frame_comes_with_its_own_masks(results, frames):
    observation, rgb = Store(results).key_frame(3.4)
    assert abs(observation.time_s - 3.4) <= 0.55
    assert np.array_equal(observation.blood, frames[observation.frame][0].blood)
    assert np.abs(rgb.astype(int) - frames[observation.frame][1]).mean() < 6
    assert Store(results).key_frame(0.75)[0].status == "ok"
    assert Store(results).key_frame(500) is None


def test_plain_numpy_reads_the_masks_as_documented(results, frames):
    with np.load(mask_file_path(results, 0)) as file:
        rows = file["0/frames"]
        blood = np.unpackbits(file["0/blood"], axis=-1, count=file["field"].shape[1])
    assert np.array_equal(blood[-1], frames[rows["frame"][rows["has_blood"]][-1]][0].blood)


def test_a_failed_chunk_leaves_no_file(tmp_path, frames):
    with pytest.raises(KeyboardInterrupt), StoreWriter(mask_file_path(tmp_path, 0), SCENE.geometry) as writer:
        writer.add(*frames[0])
        raise KeyboardInterrupt
    assert not list((tmp_path / "masks").iterdir())


def test_errors_name_the_file_and_the_cause(results):
    with pytest.raises(BadInput, match=r"about\.json: missing"):
        _ = Store(results).about
    with pytest.raises(BadInput, match="not the results of an analysis"):
        Store(results / "masks")
    last = mask_file_path(results, 2)
    last.write_bytes(last.read_bytes()[:-100])
    with pytest.raises(BadInput, match=r"stretch-00002\.npz: damaged"):
        Store(results)
    with zipfile.ZipFile(last, "w") as archive:
        archive.writestr("stretch.json", json.dumps({"format": 3}))
    with pytest.raises(BadInput, match="a later release"):
        Store(results)
    mask_file_path(results, 1).unlink()
    with pytest.raises(BadInput, match=r"stretch-00001\.npz: missing"):
        Store(results)


def test_a_lost_last_file_is_noticed(results):
    write_about(results, {"title": "Żółć"})
    assert Store(results).about == {"title": "Żółć"}
    mask_file_path(results, 2).unlink()
    with pytest.raises(BadInput, match=r"stretch-00002\.npz: missing"):
        _ = Store(results).about


@pytest.mark.parametrize(("scene", "start"), [(SCENE, 0), (Scene([], size=(221, 127)), 60)])
def test_files_of_two_analyses_are_not_taken_for_one(results, frames, scene, start):
    with StoreWriter(mask_file_path(results, 2), scene.geometry) as writer:
        writer.add(*frames[start])
    with pytest.raises(BadInput, match=r"stretch-00002\.npz: it belongs to another analysis"):
        Store(results)
