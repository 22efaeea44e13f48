"""The in-process parts of speed.py: the cost of each analysis stage, and of the papers' method."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice, pairwise
from pathlib import Path

import av
import cv2
import numpy as np

from ml.analysis.describe import describe
from ml.analysis.frames import Frame
from ml.analysis.model_masks import TemporalSmoother
from ml.analysis.options import Options
from ml.analysis.overlay.painter import Painter
from ml.analysis.plan import make_plan
from ml.analysis.results import build_about
from ml.analysis.store import StoreWriter, mask_file_path, write_about
from ml.bleeding.observer import Observer
from ml.redaction.search import search_frames
from ml.segment.bundle import open_bundle
from ml.segment.card import NetworkSpec
from ml.segment.engine import Segmenter
from ml.video.blank import has_picture
from ml.video.encode import SOFTWARE, write_piece
from ml.video.scaling import scale_frames, writable_planes
from ml.video.source import Part
from ml.view import View

SEARCH = "Find text and insets"
PAPERS_FRAMES, PAPERS_SIZE = 5, (512, 512)


def stage_costs(video: Path) -> dict[str, float]:
    """Return each stage's CPU seconds per frame, running the stages in sequence on one thread."""
    costs: dict[str, float] = defaultdict(float)

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        started = time.thread_time()
        yield
        costs[stage] += (time.thread_time() - started) / len(plan.analysed)

    def each(stage: str, items: Iterator) -> Iterator:
        while True:
            with timed(stage):
                item = next(items, None)
            if item is None:
                return
            yield item

    cv2.setNumThreads(1)
    plan = make_plan([Part(video, video.name)], Options())
    geometry, size = plan.geometry, plan.framing.canvas_size
    engine, smoother, observer = Segmenter(open_bundle(), threads=1), TemporalSmoother(), Observer(geometry)
    painter = Painter(geometry, size)
    images = each("Scale", scale_frames(each("Decode", plan.recording.frames(plan.analysed)), plan.framing))
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        with (
            StoreWriter(mask_file_path(out, 0), geometry) as store,
            write_piece(out / "piece", size, 1 / plan.interval_s, SOFTWARE, threads=1) as encode,
        ):
            frames = (Frame(image.number, float(plan.recording.times[image.number]), image) for image in images)
            for frame, _ in each(SEARCH, search_frames(frames, geometry.display_size, insets=True)):
                image, time_s, rgb = frame.image, frame.time_s, frame.image.rgb
                with timed("Segment"):
                    found = engine.predict(rgb[None], None, geometry.size).probabilities
                with timed("Check the picture, steady the masks"):
                    has_picture(rgb, geometry.field)
                    maps = smoother.update(time_s, rgb, {name: batch[0] for name, batch in found.items()})
                    masks = {name: (probability > 0.5) & geometry.field for name, probability in maps.items()}
                view = View(image.number, time_s, "ok", rgb, **masks)
                with timed("Camera motion, flow and growth"):
                    observation = observer.observe(view)
                with timed("Store"):
                    store.add(observation, rgb)
                with timed("Paint"):
                    plan.redactor.redact(planes := writable_planes(image.canvas), ())
                    painter.paint(planes, view, observation.marks)
                with timed("Encode"):
                    encode(image.canvas, time_s)
        write_about(out, build_about(plan, damaged=np.array([], int)))
        with timed("Episodes, tracks and reports"):
            describe(out, out)
    costs[SEARCH] -= costs["Scale"]  # each ran inside the one before
    costs["Scale"] -= costs["Decode"]
    return costs


def papers_seconds_a_frame(video: Path) -> float:
    """Return the seconds per frame of the papers' method: eager U-Net on all cores, ECC and Farnebäck at 512×512.

    The weights are random, which does not change the cost.
    """
    import torch

    from ml.segment.networks import build

    network = build(NetworkSpec(kind="unet", width=64), classes=1).eval()
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)

    def segment(frame: av.VideoFrame) -> np.ndarray:
        rgb = cv2.resize(frame.to_ndarray(format="rgb24"), PAPERS_SIZE)
        with torch.inference_mode():
            network(torch.from_numpy(rgb).permute(2, 0, 1).contiguous()[None] / 255).masks.sigmoid()
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)

    with av.open(str(video)) as file:
        greys = map(segment, file.decode(video=0))
        first = next(greys)  # warms torch up, untimed
        started = time.perf_counter()
        for before, now in pairwise(chain([first], islice(greys, PAPERS_FRAMES))):
            still = np.eye(2, 3, dtype=np.float32)
            _, motion = cv2.findTransformECC(before, now, still, cv2.MOTION_EUCLIDEAN, criteria)
            aligned = cv2.warpAffine(now, motion, PAPERS_SIZE, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
            cv2.calcOpticalFlowFarneback(before, aligned, None, 0.5, 3, 15, 3, 5, 1.2, 0)
        return (time.perf_counter() - started) / PAPERS_FRAMES
