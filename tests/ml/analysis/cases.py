"""Drawn cases for the pipeline, and a reader of their results."""

import csv
import json

import av
import cv2
import numpy as np

from ml.analysis.options import Options
from ml.analysis.pipeline import analyze
from tests.ml.video.drawn import BLOOD, STEEL, textured

SIZE = (256, 144)
YS, XS = np.mgrid[: SIZE[1], : SIZE[0]]


def pool(radius):
    return np.hypot(XS - 150, YS - 80) < radius


def operation(radius=0.0, tip=60):
    """Tissue with a pool, and a shaft from the left."""
    picture = np.where(pool(radius)[..., None], textured(BLOOD, SIZE), textured(size=SIZE))
    picture[20:40, :tip] = STEEL
    return picture


def write_masks(folder, masks):
    folder.mkdir(parents=True)
    for number, mask in masks.items():
        cv2.imwrite(str(folder / f"{number:06}.png"), mask)


class Results:
    def __init__(self, folder):
        self.folder = folder
        self.report = json.loads((folder / "report.json").read_text("utf-8"))
        self.rows = list(csv.DictReader((folder / "frames.csv").read_text("utf-8-sig").splitlines()))
        self.notices = " ".join(self.report["notices"])

    def column(self, name):
        return [(row[name] if name == "status" else float(row[name])) if row[name] else None for row in self.rows]

    def overlay(self):
        """Each frame's time, and its picture."""
        with av.open(str(self.folder / "overlay.mp4")) as file:
            return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in file.decode(video=0)]


def run(part, out, **options):
    analyze([part], out, Options(**options))
    return Results(out)
