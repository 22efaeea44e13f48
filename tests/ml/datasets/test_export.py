import numpy as np
import pytest
from click.testing import CliRunner
from pycocotools.coco import COCO

from ml.datasets.export import WRITERS, export_dataset
from ml.datasets.reading import open_dataset
from ml.errors import BadInput
from tests.ml.datasets.sets import BLOOD, INSTRUMENT, area, cases_and_splits, read, write
from trocar.cli import main

RAGGED = np.random.default_rng(0).integers(0, 2, BLOOD.shape, np.uint8) & BLOOD


@pytest.fixture
def mixed(tmp_path):
    files = {
        "train/one/images/a__1.jpg": None,
        "train/one/instrument/a__1.png": INSTRUMENT,
        "train/one/blood/a__1.png": RAGGED,
        "train/one/ignore/a__1.png": area(0, 60, 96, 64),
        "val/one/images/b__1.png": None,
        "val/one/instrument/b__1.png": INSTRUMENT * 0,
        "val/one/blood/b__1.png": BLOOD * 0,
        "test/two/images/c__1.jpg": None,
        "test/two/instrument/c__1.png": INSTRUMENT,
    }
    return write(tmp_path / "set", files)


def export(root, format, out):
    with open_dataset(root) as dataset:
        export_dataset(dataset, format, out)
    return out


def content(root):
    with open_dataset(root) as dataset:
        return {s.case: (s.split, s.source, s.image.read_bytes(), s.read_labels()) for s in dataset}


@pytest.mark.parametrize("out", ["out", "out.zip"])
@pytest.mark.parametrize("format", WRITERS)
def test_an_export_reads_back_the_same(mixed, tmp_path, format, out):
    np.testing.assert_equal(content(export(mixed, format, tmp_path / out)), content(mixed))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_reads_the_export(mixed, tmp_path):
    coco = COCO(export(mixed / "train", "coco", tmp_path / "out") / "annotations" / "instances_train.json")
    [blood] = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(catNms=["blood"])))
    np.testing.assert_equal(coco.annToMask(blood), RAGGED)
    assert blood["area"] == RAGGED.sum()


@pytest.mark.parametrize(("format", "blood"), [("coco", 1), ("cvat-masks", 0)])
def test_where_classes_overlap_one_mask_shows_the_instrument(tmp_path, format, blood):
    root = write(tmp_path / "set", {"images/a.jpg": None, "instrument/a.png": BLOOD, "blood/a.png": BLOOD})
    [(_, labels)] = read(export(root, format, tmp_path / "out"))
    np.testing.assert_equal(labels, {"instrument": BLOOD, "blood": BLOOD * blood})


@pytest.mark.parametrize("format", WRITERS)
def test_frames_of_one_name_stay_apart(tmp_path, format):
    for folder in ("op 1/x", "op 1/y", "op_2_/x"):
        write(tmp_path / "set" / folder, {"images/1.jpg": None, "blood/1.png": BLOOD})
    out = export(tmp_path / "set", format, tmp_path / "out")
    assert cases_and_splits(out) == [("op 1", None), ("op 1", None), ("op_2", None)]


def test_a_failed_export_leaves_nothing_and_nothing_is_overwritten(mixed, tmp_path):
    with pytest.raises(BadInput, match="exists already"):
        export(mixed, "coco", mixed)

    def cancel(done):
        if done > 0.9:
            raise KeyboardInterrupt

    with open_dataset(mixed) as dataset, pytest.raises(KeyboardInterrupt):
        export_dataset(dataset, "coco", tmp_path / "out", cancel)
    assert list(tmp_path.iterdir()) == [mixed]


@pytest.mark.parametrize("format", WRITERS)
def test_the_command(mixed, tmp_path, format):
    result = CliRunner().invoke(main, ["dataset", "export", str(mixed), "--to", format, "--out", str(tmp_path / "out")])
    assert "Wrote 3 frames" in result.output
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"instrument", "instrument-and-blood"}


@pytest.mark.parametrize("out", ["out", "out.zip"])
@pytest.mark.parametrize("format", WRITERS)
def test_synthetic_frames_still_name_the_cases_whose_tissue_they_show(mixed, tmp_path, format, out):
    write(
        mixed, {"train/drawn/images/synthetic-1__0.jpg": None, "train/drawn/instrument/synthetic-1__0.png": INSTRUMENT}
    )
    (mixed / "train" / "drawn" / "synthetic.json").write_text('{"background_cases": ["b", "d (left)"]}')
    with open_dataset(export(mixed, format, tmp_path / out)) as dataset:
        shown = {sample.case: sample.background_cases for sample in dataset}
    assert shown == {"a": (), "b": (), "c": (), "synthetic-1": ("b", "d (left)", "d _left")}
