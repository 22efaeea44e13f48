import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from ml.correct.masks import decode, encode, read_drawn_mask
from ml.errors import BadInput

MASK = np.tri(6, 9, dtype=bool)
ON = MASK.astype(np.uint8)
SAVED = {
    "one bit": MASK,
    "0 and 1": ON,
    "0 and 255": ON * 255,
    "16 bits": ON.astype(np.uint16) * 65535,
    "red on black": np.dstack([ON * 255, ON * 0, ON * 0]),
    "black on a clear layer": np.dstack([ON * 0] * 3 + [ON * 255]),
    "a browser's noise": np.dstack([ON * 254, 1 - ON, ON * 0, 255 - ON]),
}


def read(folder, pixels, size=(9, 6)):
    Image.fromarray(pixels).save(folder / "mask.png")
    return read_drawn_mask(folder / "mask.png", "mine.png", size)


@pytest.mark.parametrize("way", SAVED)
def test_a_mask_is_the_same_however_it_was_saved(tmp_path, way):
    assert (decode(encode(read(tmp_path, SAVED[way]))) == MASK).all()


def test_what_is_ambiguous_or_misshapen_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"mine\.png: it is 9×6, and its frame is 6×9"):
        read(tmp_path, MASK, (6, 9))
    with pytest.raises(BadInput, match="too dark"):
        read(tmp_path, ON * 3)


@pytest.mark.parametrize("value", [255, 1023, 4095, 16383, 65535])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_16_bit_mask(tmp_path, value, channels):
    cv2.imwrite(tmp_path / "mask.png", np.dstack([ON * np.uint16(value)] * channels))
    assert (read_drawn_mask(tmp_path / "mask.png", "mine.png", (9, 6)) == MASK).all()


def test_a_mask_is_turned_by_its_exif_orientation(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(ON * 255)).save(tmp_path / "mask.png", exif=exif)
    assert (read_drawn_mask(tmp_path / "mask.png", "mine.png", (9, 6)) == MASK).all()
