"""Training's loader processes read corrected frames without Django, on platforms that do not fork."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from ml.segment.card import InputSpec
from ml.training.frames import Frames
from tests.webapp.correcting import corrected_cases, write_scenes
from webapp.datasets.models import Dataset
from webapp.datasets.snapshots import open_snapshot, snapshot


@pytest.mark.parametrize("method", sorted({"spawn", "forkserver"} & set(multiprocessing.get_all_start_methods())))
def test_a_new_process_reads_corrected_frames(admin, tmp_path, method):
    _, dataset = corrected_cases(admin, write_scenes(tmp_path / "a.mp4", "a"), 1)
    team, context = admin.user.team_id, multiprocessing.get_context(method)
    with open_snapshot(snapshot(Dataset.objects.get(pk=dataset), team), team, tmp_path) as samples:
        frames = Frames(samples, InputSpec())
        with ProcessPoolExecutor(1, context) as pool:
            image, labels = pool.submit(frames.__getitem__, 0).result()
        assert (image == frames[0][0]).all()
        assert labels["blood"].any() and (labels["blood"] == frames[0][1]["blood"]).all()
