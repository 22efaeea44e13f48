"""Takes a recording with a burned-in name through the site, and reads every output image with OCR."""

import io
import json
import zipfile

import av
import cv2
import numpy as np
from PIL import Image
from pypdf import PdfReader

from tests.ml.redaction.captions import burn_in, ink, needs_tesseract, read_text
from tests.webapp.correcting import save_correction, suggest_frames
from tests.webapp.fixtures import work
from tests.webapp.material import BLOOD, tissue
from tests.webapp.test_synthetic import SMALL
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.redactions.models import Edit

pytestmark = needs_tesseract
NAME = "MUSTERMANN"
SIZE, OCR_WIDTH = (576, 320), 600
# Renders are left out: they flip and crop their backgrounds, and search them for text whatever was restored.
LEGIBLE_IF_NOT_HIDDEN = {
    *("analysis overlay.mp4", "analysis report.pdf", "analysis masks/stretch-00000.npz", "clip clip.mp4"),
    *("plain_copy plain.mp4", "thumbnail/", "key-frame/", "exports/summary.pdf", "frame.jpg", "picture.jpg"),
    *("dataset_export coco.zip", "evaluation album.zip"),
}


def burned_in(path):
    rgb = cv2.resize(tissue(0, (150, 80, 70)), SIZE)
    cv2.circle(rgb, (150, 220), 50, BLOOD, -1)
    rgb = burn_in(rgb, ink(rgb.shape, NAME, at=(220, 80), height=42))
    with av.open(path, "w", format="mp4") as file:
        stream = file.add_stream("libx264", 5, width=SIZE[0], height=SIZE[1], options={"crf": "16"})
        for _ in range(5):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        file.mux(stream.encode())
    return path


def images_in(content):
    if content.startswith(b"%PDF"):
        yield from (image.image for page in PdfReader(io.BytesIO(content)).pages for image in page.images)
    elif content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield from (image for name in archive.namelist() for image in images_in(archive.read(name)))
    elif content[4:8] == b"ftyp":
        with av.open(io.BytesIO(content)) as file:
            yield from (frame.to_image() for frame in file.decode(video=0))
    elif content.startswith((b"\xff\xd8", b"\x89PNG")):
        yield Image.open(io.BytesIO(content))


def legible_in(outputs):
    """Return the names of the outputs in which OCR finds either half of the name."""
    pages = [(name, image.convert("RGB")) for name, content in outputs for image in images_in(content)]
    scaled = [np.asarray(image.resize((OCR_WIDTH, OCR_WIDTH * image.height // image.width))) for _, image in pages]
    texts = read_text(scaled).split("\f")
    assert len(texts) >= len(pages)
    return {name for (name, _), text in zip(pages, texts, strict=False) if NAME[:5] in text or NAME[5:] in text}


def download_everything(client, case):
    """Yield the name and content of every file that the site sends."""
    work()
    work()  # a redaction job queues clips
    urls = [
        (path, f"/api/v1/cases/{case['id']}/{path}") for path in ("thumbnail/", "key-frame/", "exports/summary.pdf")
    ]
    for job in client.read("jobs")["results"]:
        assert job["state"] == "succeeded", job["error"]
        urls += [(f"{job['kind']} {name}", url) for name, url in job["files"].items()]
    urls += [pair for frame in client.read("frames")["results"] for pair in frame["files"].items()]
    for dataset in client.read("datasets")["results"]:
        urls += [("dataset", f"/api/v1/datasets/{dataset['id']}/archive/")] * (dataset["origin"] == "rendered")
    for name, url in urls:
        answer = client.get(url)
        assert answer.status_code == 200, url
        yield name, answer.getvalue()


def test_no_output_shows_a_burned_in_name(admin, tmp_path):
    case = admin.case(burned_in(tmp_path / "case.mp4"))
    redactions = f"cases/{case['id']}/redactions"
    work()
    dataset = save_correction(admin, suggest_frames(admin, case, time_s=0.4)[0]).json()["correction"]["dataset"]

    def make_derived_outputs():
        work()
        admin.call(f"datasets/{dataset}/exports", format="coco")
        admin.call("evaluations", datasets=[dataset])

    for overlay in (True, False):
        admin.call(f"cases/{case['id']}/clips", start_s=0, end_s=0.6, overlay=overlay)
    admin.call(f"cases/{case['id']}/plain-copy")
    admin.call("renders", cases=[case["id"]], settings=SMALL)
    make_derived_outputs()
    outputs = list(download_everything(admin, case))
    assert {name for name, _ in outputs} >= LEGIBLE_IF_NOT_HIDDEN | {"dataset"}
    assert legible_in(outputs) == set()

    # Restoring the name shows that OCR would have found it.
    admin.call(redactions, restore=admin.read(redactions)["redactions"])
    make_derived_outputs()
    assert legible_in(download_everything(admin, case)) >= LEGIBLE_IF_NOT_HIDDEN

    # That is how 0.1.0 left a case, except that its report had no list of redactions.
    Edit.objects.all().delete()
    path = Job.objects.get(pk=case["job"]["id"]).files["report.json"]
    storage.write(path, json.dumps(json.loads(storage.read(path)) | {"redactions": None}).encode())
    assert not admin.read(redactions)["text_checked"]
    admin.call(f"{redactions}/check")
    assert legible_in(download_everything(admin, case)) == set()
    assert admin.read(redactions)["text_checked"]
