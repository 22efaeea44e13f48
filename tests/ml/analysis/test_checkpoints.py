import os

import numpy as np

from ml.analysis.checkpoints import Checkpoints
from ml.analysis.options import Options
from tests.ml.analysis.cases import operation, pool, write_masks
from tests.ml.video.drawn import save


def test_whatever_bears_on_a_stretch_starts_it_anew_and_nothing_else_does(tmp_path):
    parts, masks = [save(tmp_path / "a.mp4", [operation()])], tmp_path / "masks"
    write_masks(masks / "blood", {0: pool(9).astype(np.uint8)})

    def folder(**options):
        return Checkpoints(tmp_path / "work", parts, Options(**options)).folder_of(0)

    folders = [folder(), folder(bench=True), folder(overlay=False), folder(quick=True), folder(masks=masks)]
    os.utime(masks / "blood/000000.png", (0, 0))  # drawn again, at the same size
    assert len({*folders, folder(masks=masks)}) == 6
    assert folder(title="Case 7") == folders[0]
    before = folder(masks=masks)
    (masks / "blood/.DS_Store").touch()
    assert folder(masks=masks) == before
