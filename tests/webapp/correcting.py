"""Helpers that create cases with frames to correct, and correct them through the API."""

import io

import av
import cv2
import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from ml.correct.masks import encode
from tests.webapp.material import HEIGHT, STEEL, WIDTH, tissue

ROOM, UNCERTAIN = (60, 140, 60), (150, 54, 50)  # the toy model gives UNCERTAIN a blood probability of 0.5


def write_scenes(path, plan):
    """Write two seconds of video per letter: a scene (with an uncertain patch if upper case), or "-" for the room."""
    with av.open(path, "w", format="mp4") as file:
        stream = file.add_stream("libx264", 4, width=WIDTH + 96, height=HEIGHT, options={"preset": "ultrafast"})
        for letter in plan:
            rgb = np.zeros((HEIGHT, WIDTH + 96, 3), np.uint8)
            place = "abcd-".index(letter.lower())
            scene = tissue(place, ROOM if letter == "-" else np.add((170, 100, 90), 28 * place))
            cv2.line(scene, (WIDTH, 20), (230, 70), STEEL, 18)
            if letter.isupper():
                scene[100:, :70] = UNCERTAIN
            round_field = cv2.ellipse(np.zeros((HEIGHT, WIDTH), np.uint8), (144, 80), (144, 130), 0, 0, 360, 1, -1)
            rgb[:, 96:] = scene * round_field[..., None]
            cv2.putText(rgb, "DOE, JANE", (2, 10), cv2.FONT_HERSHEY_PLAIN, 0.8, (255, 255, 255))
            cv2.putText(rgb, "07", (96, 157), cv2.FONT_HERSHEY_PLAIN, 0.6, (255, 255, 255))
            for _ in range(8):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        file.mux(stream.encode())
    return path


def analysed_case(client, video, **fields):
    case = client.case(video, quick="true", **fields)
    assert client.finished(case["job"])["error"] is None
    return case


def suggest_frames(client, case, **fields):
    job = client.finished(client.call("offers", case=case["id"], **fields).json())
    assert job["error"] is None
    return [client.read(f"frames/{pk}") for pk in job["result"]["frames"]]


def fetch_image(client, url):
    return np.asarray(Image.open(io.BytesIO(client.get(url).content)))


def save_correction(client, frame, classes=("instrument", "blood"), rows=10, **fields):
    """Save a correction in which each class's mask is the frame's first `rows` rows."""
    mask = np.indices((frame["height"], frame["width"]))[0] < rows
    masks = {name: SimpleUploadedFile(f"{name}.png", encode(mask)) for name in classes}
    return client.put(f"/api/v1/frames/{frame['id']}/correction/", masks | fields)


def corrected_cases(client, video, count=2):
    """Create cases with one corrected frame each. Return the cases and their dataset's id."""
    cases = [analysed_case(client, video, name=f"Patient {n}") for n in range(count)]
    saved = [save_correction(client, suggest_frames(client, case, time_s=0)[0]).json() for case in cases]
    return cases, saved[0]["correction"]["dataset"]
