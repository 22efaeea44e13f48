import av
import numpy as np
import pytest

from ml.datasets.sample import IGNORE
from tests.ml.datasets.sets import (
    BLOOD,
    BOTH,
    INSTRUMENT,
    assert_labels,
    cases_and_splits,
    coloured,
    error_message,
    read,
    scene,
    write,
)


@pytest.mark.parametrize(
    "table",
    [
        "Pixel Value, Class\n0, background\n1, grasper\n2, blood",
        "sep=,\nPixel Value,Class,Note\n1,grasper,left\n2,blood,\n",
        '\ufeffPixel Value; Class\r\n0;"background"\r\n1; grasper;\r\n2; blood\r\n;\r\n',
    ],
)
def test_roboflow_masks(tmp_path, table):
    stem = "valid/op3_mp4-12_jpg.rf.0a1b2c"
    write(tmp_path, {f"{stem}.jpg": None, f"{stem}_mask.png": INSTRUMENT + 2 * BLOOD, "valid/_classes.csv": table})
    assert_labels(tmp_path, BOTH)
    assert cases_and_splits(tmp_path) == [("op3_mp4", "val")]


def test_cholecseg8k(tmp_path):
    codes = np.select([INSTRUMENT > 0, BLOOD > 0], [32, 24], 21).astype(np.uint8)
    codes[0], codes[-1] = 255, 0
    stem = "video09/video09_00832/frame_840_endo"
    write(tmp_path, {f"{stem}.png": None, f"{stem}_watershed_mask.png": np.dstack([codes] * 3)})
    write(tmp_path, {f"{stem}_mask.png": BLOOD, f"{stem}_color_mask.png": BLOOD})
    assert_labels(tmp_path, {name: np.where(codes % 255 == 0, IGNORE, mask) for name, mask in BOTH.items()})
    assert cases_and_splits(tmp_path) == [("video09", None)]


def test_endovis_2015_rigid(tmp_path):
    folder = "Segmentation_Rigid_Training/Training/OP2"
    write(tmp_path / folder, {"Raw/img_01_raw.png": None, "Masks/img_01_class.png": INSTRUMENT * 70 + BLOOD * 160})
    write(tmp_path / folder, {"Masks/img_01_instrument.png": INSTRUMENT * 20 + BLOOD * 40})
    assert_labels(tmp_path, {"instrument": INSTRUMENT | BLOOD})
    assert cases_and_splits(tmp_path) == [("OP2", "train")]


def write_video(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 25, width=96, height=64)
        for _ in range(7):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())


def test_endovis_2015_robotic(tmp_path):
    folder = tmp_path / "Training" / "Dataset1"
    write_video(folder / "Video.avi", scene())
    write_video(folder / "Left_Instrument_Segmentation.avi", np.dstack([INSTRUMENT * 70] * 3))
    write_video(folder / "Right_Instrument_Segmentation.avi", np.dstack([BLOOD * 160] * 3))
    assert [sample.name[-10:] for sample, _ in read(tmp_path)] == ["000000.jpg", "000005.jpg"]
    assert_labels(tmp_path, *[{"instrument": INSTRUMENT | BLOOD}] * 2)
    assert cases_and_splits(tmp_path)[0] == ("Dataset1", "train")
    write(folder, {"Video.avi": "ffconcat version 1.0\nfile Left_Instrument_Segmentation.avi\n"})
    assert "Video.avi: it is not a video file" in error_message(tmp_path)


def test_endovis_2017_training(tmp_path):
    files = {
        "left_frames/frame000.png": None,
        "right_frames/frame000.png": None,
        "ground_truth/Left_Prograsp_Forceps_labels/frame000.png": INSTRUMENT * 10,
        "ground_truth/Other_labels/frame000.png": BLOOD * 40,
    }
    write(tmp_path / "instrument_1_4_training" / "instrument_dataset_1", files)
    assert_labels(tmp_path, {"instrument": INSTRUMENT + IGNORE * BLOOD})
    assert_labels(tmp_path, {"instrument": INSTRUMENT | BLOOD}, labels={"Other": "instrument"})
    assert cases_and_splits(tmp_path) == [("instrument_dataset_1", "train")]


def test_endovis_2017_test_masks_in_a_separate_folder(tmp_path):
    write(tmp_path, {"instrument_9_10_testing/instrument_dataset_9/left_frames/frame000.png": None})
    write(tmp_path, {"instrument_2017_test/instrument_dataset_9/BinarySegmentation/frame000.png": INSTRUMENT * 255})
    assert_labels(tmp_path, {"instrument": INSTRUMENT})
    assert cases_and_splits(tmp_path) == [("instrument_dataset_9", "test")]


def test_endovis_2018(tmp_path):
    mask = coloured((125, 255, 12, 0), (255, 55, 0, 0)) + np.uint8([0, 0, 0, 255])
    for part in ("release_1", "test_data"):
        write(tmp_path / part / "seq_1", {"left_frames/frame000.png": None, "labels/frame000.png": mask})
    assert_labels(tmp_path, *[{"instrument": INSTRUMENT}] * 2)
    assert cases_and_splits(tmp_path) == [("seq_1", None), ("test_seq_1", "test")]

    labels = [{"name": "blood", "color": [255, 55, 0, 128], "classid": 4}]
    write(tmp_path, {"release_1/labels.json": labels, "test_data/labels.json": {"classes": labels}})
    assert_labels(tmp_path, BOTH, BOTH)
