"""Burns captions into drawn frames, and reads text back with Tesseract."""

import io
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from ml.analysis.report.style import BOLD_FONT
from tests.ml.video.drawn import textured

NAME = "MARGARET HOLLOWAY"
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs tesseract on PATH")


def ink(shape, text=NAME, at=(20, 20), height=18):
    """Return the opacity, from 0 to 1, of a caption in a frame of this shape."""
    layer = Image.new("L", shape[1::-1])
    ImageDraw.Draw(layer).text(at, text, 255, ImageFont.truetype(BOLD_FONT, height))
    return np.asarray(layer) / 255


def burn_in(image, opacity, colour=(255, 255, 255)):
    return (image + opacity[..., None] * (np.array(colour) - image)).astype(np.uint8)


def panning(number, size):
    """Return a frame of tissue under a camera that pans."""
    return np.roll(textured(size=size), 2 * number, axis=1)


def read_text(images):
    """Return all that Tesseract reads in these RGB images, in capitals. Light letters are set on a plain ground."""
    first, *others = (Image.fromarray(255 - np.maximum(image[..., 1], 170)) for image in images)
    first.save(tiff := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    done = subprocess.run(
        ["tesseract", "-", "-", "--psm", "11"], input=tiff.getvalue(), capture_output=True, check=True
    )
    return done.stdout.decode().upper()
