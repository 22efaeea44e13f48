"""Synthetic frames for the pipeline, and a reader of their results."""

import csv
import json

import av
import cv2
import numpy as np

from ml.analysis.options import Options
from ml.analysis.pipeline import analyze
from tests.ml.video.drawn import BLOOD, ROOM, STEEL, textured

SIZE = (256, 144)
YS, XS = np.mgrid[: SIZE[1], : SIZE[0]]


def pool(radius):
    return np.hypot(XS - 150, YS - 80) < radius


def operation(radius=0.0, tip=60):
    """Return an image of tissue with a pool of blood, and an instrument shaft from the left."""
    image = np.where(pool(radius)[..., None], textured(BLOOD, SIZE), textured(size=SIZE))
    image[20:40, :tip] = STEEL
    return image


def room(square=8, dark=(30, 60, 40), blue=40):
    """Return a chequered image that the toy model takes for the outside of a body."""
    image = np.where(((XS // square + YS // square) % 2 > 0)[..., None], textured(ROOM, SIZE), np.uint8(dark))
    image[..., 2] += blue
    return image


def read_video(path):
    with av.open(str(path)) as file:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in file.decode(video=0)]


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
        """Return the time and image of each overlay frame."""
        return read_video(self.folder / "overlay.mp4")


def run(part, out, **options):
    analyze([part], out, Options(**options))
    return Results(out)
