"""Small recordings and datasets in which the toy model's colour rule knows what to find."""

import zipfile

import av
import cv2
import numpy as np

TISSUE, BLOOD, STEEL = (200, 120, 110), (130, 10, 15), (130, 150, 180)
WIDTH, HEIGHT = 288, 160


def tissue(seed, colour=TISSUE):
    grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 60, (HEIGHT, WIDTH)), (0, 0), 2)
    return np.clip(np.array(colour) + grain[..., None], 0, 255).astype(np.uint8)


def recording(path, seconds=1, rate=10, bleeds_from=None, colour=TISSUE):
    """An instrument sways over tissue, and from `bleeds_from` a pool spreads for three seconds."""
    ground = tissue(0, colour)
    with av.open(path, "w", format="mp4") as file:
        stream = file.add_stream("libx264", rate, width=WIDTH, height=HEIGHT, options={"preset": "ultrafast"})
        for n in range(round(seconds * rate)):
            picture = ground.copy()
            if bleeds_from is not None and n / rate > bleeds_from:
                cv2.circle(picture, (100, 80), round(4 + 16 * min(n / rate - bleeds_from, 3)), BLOOD, -1)
            cv2.line(picture, (WIDTH, 20), (210, 70 + abs(n % 20 - 10)), STEEL, 18)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        file.mux(stream.encode())
    return path


def labelled_zip(path, masks="instrument", cases=5, folders=("", "")):
    """Two frames of each case, one in each of `folders`, with a mask of the instrument in the folder `masks`."""
    with zipfile.ZipFile(path, "w") as archive:
        for n in range(2 * cases):
            mask = cv2.line(np.zeros((HEIGHT, WIDTH), np.uint8), (WIDTH, 15 * n), (60 + 15 * n, 80), 255, 24)
            picture = np.where(mask[..., None], np.uint8(STEEL), tissue(n))
            for kind, pixels in (("images", picture[..., ::-1]), (masks, mask)):
                name = f"{folders[n % 2]}{kind}/case{n // 2}__{n}.png"
                archive.writestr(name, cv2.imencode(".png", pixels)[1].tobytes())
    return path
