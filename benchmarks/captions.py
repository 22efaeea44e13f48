"""Burns random captions into real clips, and counts those that the search covers in every frame.

python -m benchmarks.captions COUNT VIDEO...
"""

import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ml.analysis.frames import Frame
from ml.analysis.report.style import BOLD_FONT, REGULAR_FONT
from ml.redaction.boxes import box_to_slices
from ml.redaction.search import search_frames
from ml.video.scaling import ScaledFrame

SIZE, RATE, SECONDS = (1280, 720), 5, 4  # the search looks at no more frames than these
TEXTS = ("DOE, JANE  MRN 00482913", "Okafor", "12.03.1961 F\nDr. M. Lindqvist\nOR 4", "2031-05-17 09:41:{:05.2f}")
COLOURS = ((255, 255, 255), (255, 255, 0), (120, 255, 120), (0, 220, 255), (0, 0, 0))
HEIGHTS, OPACITIES = (12, 16, 24, 48), (1, 0.55, 0.3)
MIN_COVERED = 0.95  # of the ink


def read_frames(video: Path) -> list[np.ndarray]:
    with av.open(str(video)) as file:
        step = max(1, round((file.streams.video[0].average_rate or RATE) / RATE))
        frames = islice(file.decode(video=0), 0, step * RATE * SECONDS, step)
        return [frame.to_ndarray(format="rgb24", width=SIZE[0], height=SIZE[1]) for frame in frames]


def is_covered(pictures: list[np.ndarray], height: int, opacity: float, rng: np.random.Generator) -> bool:
    """Burn a random caption into the frames, and return whether redaction covers it."""
    text, colour = TEXTS[rng.integers(len(TEXTS))], COLOURS[rng.integers(len(COLOURS))]
    font = ImageFont.truetype((REGULAR_FONT, BOLD_FONT)[rng.integers(2)], height)
    place = rng.uniform(0.15, 0.5) * SIZE[0], rng.uniform(0, 0.8) * SIZE[1]
    start_s, length_s = (0, SECONDS) if rng.random() < 0.5 else (rng.uniform(0, 2), rng.uniform(1, 2))
    frames, inks = [], []
    for number, rgb in enumerate(pictures):
        image, layer = Image.fromarray(rgb), Image.new("L", SIZE)
        if 0 <= number / RATE - start_s < length_s:
            ImageDraw.Draw(layer).text(place, text.format(number / RATE), round(255 * opacity), font)
        image.paste(colour, mask=layer)
        canvas = av.VideoFrame.from_image(image).reformat(format="yuv420p")
        frames.append(Frame(number, number / RATE, ScaledFrame(number, canvas, rgb, False)))
        inks.append(np.array(layer))
    for frame, findings in search_frames(frames, SIZE, insets=False):
        total = (ink := inks[frame.index]).sum()
        for box in (finding.box for finding in findings if finding.box):
            ink[box_to_slices(box)] = 0
        if ink.sum() > (1 - MIN_COVERED) * total:
            return False
    return True


def main(count: int, videos: list[Path]) -> None:
    covered = defaultdict(list)
    for seed, video in enumerate(videos):
        pictures, rng = read_frames(video), np.random.default_rng(seed)
        for number in range(seed * count, (seed + 1) * count):
            style = HEIGHTS[number % len(HEIGHTS)], OPACITIES[number % len(OPACITIES)]
            covered[style].append(is_covered(pictures, *style, rng))
    for (height, opacity), each in sorted(covered.items()):
        print(f"{height} px at {SIZE[1]} lines, opacity {opacity}: {sum(each)} of {len(each)}")


if __name__ == "__main__":
    main(int(sys.argv[1]), [Path(path) for path in sys.argv[2:]])
