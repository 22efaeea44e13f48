"""Property tests: masks, names and splits survive encoding and export."""

from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco_mask

from ml.datasets.export import WRITERS, export_dataset
from ml.datasets.reading import open_dataset
from ml.datasets.sample import IGNORE, Sample
from ml.datasets.shapes import decode_coco_rle
from ml.datasets.splits import cases_across_splits, split_by_case
from tests.ml.fuzz import seeded_settings

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=24)
# A pixel's labels for instrument and blood. Both formats can store these four pairs.
PIXELS = np.uint8([(0, 0), (1, 0), (0, 1), (IGNORE, IGNORE)])
FRAMES = st.tuples(
    arrays(np.uint8, SHAPES, elements=st.integers(0, 3)),
    st.sampled_from([("instrument",), ("blood",), ("instrument", "blood")]),
    st.text(min_size=1, max_size=8) | st.sampled_from(["a", "A", "a__b", "a.b", "train", "images", "masks", "#1"]),
    st.sampled_from([None, "train", "val", "test"]),
)


@seeded_settings(50)
@given(arrays(bool, SHAPES), st.integers(1, 40))
def test_run_lengths_agree_with_pycocotools(cells, zoom):
    mask = cells.repeat(zoom, 0).repeat(zoom, 1)
    packed = coco_mask.encode(np.asfortranarray(mask))["counts"].decode()
    assert np.array_equal(decode_coco_rle(packed, mask.shape[::-1]), mask)


@seeded_settings(25)
@given(st.lists(FRAMES, min_size=1, max_size=4), st.sampled_from(list(WRITERS)))
def test_an_export_keeps_every_label_and_split(tmp_path_factory, frames, format):
    folder, samples = tmp_path_factory.mktemp("set"), []
    for number, (kinds, classes, name, split) in enumerate(frames):
        Image.new("L", kinds.shape[::-1], number).save(image := folder / f"{number}.png")
        planes = dict(zip(("instrument", "blood"), PIXELS[kinds].transpose(2, 0, 1), strict=True))
        labels = partial(dict, {each: planes[each] for each in classes})
        samples.append(Sample(f"{name}.png", image, labels, case=name, source=f"site {len(name)}", split=split))

    export_dataset(samples, format, folder / "out")

    with open_dataset(folder / "out") as dataset:
        np.testing.assert_equal(
            *({s.image.read_bytes(): (s.split, s.read_labels()) for s in x} for x in (dataset, samples))
        )


@seeded_settings(40)
@given(st.lists(st.integers(1, 30), min_size=2, max_size=12), st.integers(0, 9))
def test_a_split_keeps_cases_whole_and_neither_side_is_empty(tmp_path, sizes, seed):
    samples = [Sample(f"{case}-{n}", tmp_path, dict, str(case)) for case, size in enumerate(sizes) for n in range(size)]
    split = split_by_case(samples, seed=seed)
    assert ({sample.split for sample in split}, cases_across_splits(split)) == ({"train", "val"}, [])
