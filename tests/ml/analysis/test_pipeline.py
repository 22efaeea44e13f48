"""Tests whole analyses, from a recording to its results."""

import av
import cv2
import numpy as np
import pytest

from ml.analysis import plan
from ml.analysis.own_masks import list_masks
from ml.analysis.plan import choose_frames
from ml.analysis.store import Store
from ml.errors import BadInput
from ml.segment.card import InputSpec
from ml.video.source import Part
from tests.ml.analysis.cases import XS, YS, operation, pool, room, run, write_masks
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import save

POOL_PX, SHAFT_PX = pool(30).sum(), 20 * 60


@pytest.fixture
def toy(tmp_path):
    return toy_model(tmp_path / "toy")


@pytest.fixture
def still(tmp_path):
    return save(tmp_path / "still.mp4", [operation(30)] * 4)


@pytest.fixture
def excursion(tmp_path):
    """Return a recording with two seconds each of a body, a room and a body, then no signal."""
    images = [operation(30)] * 10 + [room(blue=0)] * 10 + [operation(30)] * 10 + [np.zeros_like(room())] * 3
    images[2] = room(blue=0)  # one misjudged frame
    return save(tmp_path / "excursion.mp4", images, rate=5)


def detail(image):
    return np.abs(np.diff(image[80:].astype(int), axis=1)).mean()


def test_figures_are_in_displayed_pixels_and_nothing_of_the_file_leaks(tmp_path, toy):
    framed = np.zeros((200, 400, 3), np.uint8)
    framed[40:184, 120:376] = operation(30)
    cv2.putText(framed, "Jane Doe", (4, 190), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255))
    part = save(tmp_path / "Jane Doe.mp4", [framed] * 5, edit=lambda file, _: file.metadata.update(title="Jane Doe"))
    results = run(part, tmp_path / "out", models=(toy,))

    video = {"width": 400, "height": 200, "duration_s": 0.2, "frames": 5, "field_px": 256 * 144}
    assert results.report["video"] == pytest.approx(video, rel=0.04)
    assert results.report["model"]["sha256"] == toy.sha256
    assert results.column("blood_px") == pytest.approx([POOL_PX] * 5, rel=0.06)
    assert results.column("instrument_px") == pytest.approx([SHAFT_PX] * 5, rel=0.08)
    assert results.notices == ""
    names = {"episodes.csv", "frames.csv", "masks", "overlay.mp4", "report.json", "report.pdf"}
    assert {path.name for path in results.folder.iterdir()} == names
    assert not any(b"Jane" in path.read_bytes() for path in results.folder.rglob("*.*"))
    assert results.overlay()[0][1][170:, :100].max() < 10


def test_the_overlay_keeps_the_timing_and_plays_in_a_browser(tmp_path, toy):
    times = [0, 0.04, 0.08, 0.5, 0.54, 0.58, 0.62]
    results = run(save(tmp_path / "a.mkv", [operation()] * 7, times=times), tmp_path / "out", models=(toy,))
    assert results.column("time_s") == pytest.approx(times)
    assert [time for time, _ in results.overlay()] == pytest.approx(times)
    content = (results.folder / "overlay.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(str(results.folder / "overlay.mp4")) as file:
        (stream,) = file.streams
        assert (stream.name, stream.codec_context.pix_fmt, stream.sample_aspect_ratio) == ("h264", "yuv420p", 1)
        assert file.duration == 660_000


def test_painting_does_not_spoil_the_frames_that_follow(tmp_path, toy):
    """A frame that needs no conversion is the decoder's own reference."""
    part = save(tmp_path / "a.mp4", [operation(30)] * 80, colorspace=1, gop_size=250)
    drawn, plain = (run(part, tmp_path / f"{each}", models=(toy,), overlay=each) for each in (True, False))
    assert drawn.rows == plain.rows


def test_outside_is_blurred_and_has_no_figures(tmp_path, toy, excursion):
    results = run(excursion, tmp_path / "out", models=(toy,))
    assert results.column("status") == ["ok"] * 10 + ["outside"] * 10 + ["ok"] * 10 + ["no_picture"] * 3
    assert [area is not None for area in results.column("blood_px")] == [s == "ok" for s in results.column("status")]
    assert max(detail(image) for _, image in results.overlay()[10:20]) < 1

    bench = run(excursion, tmp_path / "bench", models=(toy,), bench=True)
    assert bench.column("status") == ["ok"] * 30 + ["no_picture"] * 3
    assert detail(bench.overlay()[15][1]) > 4


def test_one_frame_of_the_room_and_a_name_on_a_blank_screen_are_blurred(tmp_path, toy):
    blank = cv2.putText(np.zeros_like(room()), "Jane Doe", (90, 120), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255))
    results = run(
        save(tmp_path / "a.mp4", [room(), *[operation()] * 14, blank], rate=5), tmp_path / "out", models=(toy,)
    )
    assert results.column("status") == ["ok"] * 15 + ["no_picture"]
    first, second, *_, last = (image for _, image in results.overlay())
    assert detail(first) < 1 < detail(second) and last[80:].max() < 100
    assert detail(Store(results.folder).key_frame(0)[1]) < 1


def test_text_beside_a_round_field_is_in_no_key_frame(tmp_path, toy):
    image = operation(30) * (np.hypot(XS - 128, YS - 72) < 120)[..., None]
    cv2.putText(image, "JD", (10, 141), cv2.FONT_HERSHEY_SIMPLEX, 0.3, (255, 255, 255))
    results = run(save(tmp_path / "a.mp4", [image] * 2), tmp_path / "out", models=(toy,), overlay=False)
    store = Store(results.folder)
    around = cv2.erode((~store.geometry.field).view(np.uint8), np.ones((5, 5))) > 0
    assert around.any() and store.key_frame(0)[1][around].max() < 50


def test_the_default_model_finds_outside_frames_for_a_model_that_cannot(tmp_path, toy, excursion, monkeypatch):
    monkeypatch.setattr("ml.segment.selection.open_bundle", lambda: toy)
    results = run(excursion, tmp_path / "out", models=(toy_model(tmp_path / "plain", inside=False),), overlay=False)
    assert results.column("status")[11:19] == ["outside"] * 8


def test_a_class_that_no_model_gives_is_missing_until_one_is_paired(tmp_path, still):
    instruments = toy_model(tmp_path / "instruments", ["instrument"])
    alone = run(still, tmp_path / "alone", models=(instruments,))
    assert alone.column("blood_px") == [None] * 4
    assert alone.report["summary"]["max_area_px"] is None
    assert "“blood” was not measured" in alone.notices

    blood = toy_model(tmp_path / "blood", ["blood"], size=InputSpec(width=224, height=224, keep_shape=False))
    paired = run(still, tmp_path / "paired", models=(instruments, blood))
    assert paired.column("blood_px") == pytest.approx([POOL_PX] * 4, rel=0.06)
    assert paired.column("instrument_px") == pytest.approx([SHAFT_PX] * 4, rel=0.08)
    assert paired.report["model"]["name"] == "instruments + blood"


def test_a_second_input_is_the_previous_frame(tmp_path):
    part = save(tmp_path / "a.mp4", [operation(0), operation(30), operation(0), operation(0)], rate=5)
    results = run(part, tmp_path / "out", models=(toy_model(tmp_path / "late", second_input=True),), bench=True)
    assert results.column("blood_px") == pytest.approx([0, 0, POOL_PX, 0], rel=0.06)


def test_own_masks_are_taken_as_they_are(tmp_path, still):
    double = cv2.resize(pool(10).astype(np.uint8) * 255, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    masks = {0: pool(20).astype(np.uint8), 1: pool(40)[..., None] * np.uint8((0, 0, 128)), 3: double}
    write_masks(tmp_path / "masks/blood", masks)
    results = run(still, tmp_path / "out", masks=tmp_path / "masks")
    areas = results.column("blood_px")
    assert areas.pop(2) is None
    assert areas == pytest.approx([pool(radius).sum() for radius in (20, 40, 10)], rel=0.03)
    assert results.column("instrument_px") == [None] * 4
    assert "1 of the 4 analysed frames have no blood mask" in results.notices
    assert results.report["settings"]["bench"]


def test_a_folder_of_own_masks_may_have_capitals(tmp_path):
    for name in ("Blood", "instrument"):
        write_masks(tmp_path / name, {7: pool(5).astype(np.uint8)})
    assert list_masks(tmp_path) == {"instrument": {7: "instrument/000007.png"}, "blood": {7: "Blood/000007.png"}}


def test_own_masks_may_have_an_alpha_channel(tmp_path, still):
    drawn, black, white = pool(20) * np.uint8(255), *np.full((2, *XS.shape), [[[0]], [[255]]], np.uint8)
    layers = [[white] * 3 + [drawn], [black] * 3 + [drawn], [drawn] * 3 + [white], [white] * 3 + [black]]
    write_masks(tmp_path / "masks/blood", dict(enumerate(map(np.dstack, layers))))
    results = run(still, tmp_path / "out", masks=tmp_path / "masks", overlay=False)
    assert results.column("blood_px") == pytest.approx([pool(20).sum()] * 3 + [0], rel=0.03)


@pytest.mark.parametrize(
    ("name", "masks", "cause"),
    [
        ("tools", {0: pool(5)}, "neither a blood/ nor an instrument/"),
        ("blood", {}, "no masks numbered by frame"),
        ("blood", dict.fromkeys(range(1, 5), pool(5)), "000004.png: .* numbered from 1"),
        ("blood", {0: pool(5), 1: pool(5).T}, "000001.png: the mask is 144×256"),
    ],
)
def test_masks_that_do_not_fit_leave_nothing(tmp_path, still, name, masks, cause):
    write_masks(tmp_path / "masks" / name, {number: mask.astype(np.uint8) for number, mask in masks.items()})
    with pytest.raises(BadInput, match=cause):
        run(still, tmp_path / "out", masks=tmp_path / "masks")
    assert not list(tmp_path.glob("out/*"))


def test_two_masks_of_one_frame_are_refused(tmp_path, still):
    write_masks(tmp_path / "masks/blood", {0: pool(5).astype(np.uint8)})
    (tmp_path / "masks/blood/0.png").touch()
    with pytest.raises(BadInput, match=r"0\.png and blood/000000\.png are masks of the same frame"):
        run(still, tmp_path / "out", masks=tmp_path / "masks")


def test_a_quick_look_says_so_and_leaves_no_older_overlay(tmp_path, toy):
    part = save(tmp_path / "a.mp4", [operation(30)] * 25)
    run(part, tmp_path / "out", models=(toy,))
    with pytest.raises(BadInput, match="would replace it"):
        run(Part(tmp_path / "out/overlay.mp4", "overlay.mp4"), tmp_path / "out", models=(toy,))
    results = run(part, tmp_path / "out", models=(toy,), quick=True)
    assert results.column("frame") == [0, 8, 16, 24]
    assert results.report["settings"]["quick_look"] and "quick look" in results.notices
    assert not (results.folder / "overlay.mp4").exists()


def test_the_report_says_where_a_file_is_damaged(tmp_path, toy, monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_S", 2)  # so that one chunk is lost completely
    part = save(tmp_path / "a.mp4", [operation(n) for n in range(40)], rate=5, gop_size=5, max_b_frames=0)
    with av.open(str(part.path)) as file:
        positions = [packet.pos for packet in file.demux()]
    content = bytearray(part.path.read_bytes())
    content[positions[20] : positions[30]] = bytes(positions[30] - positions[20])
    part.path.write_bytes(content)
    results = run(part, tmp_path / "out", models=(toy,))
    assert results.column("frame") == [*range(20), *range(30, 40)]
    assert "damaged from 0:04 to 0:05: 10 frames" in results.notices
    assert [time for time, _ in results.overlay()] == pytest.approx(results.column("time_s"))


def test_the_report_says_where_frames_are_absent_or_the_clock_leaps(tmp_path, toy):
    times = [*np.arange(0, 4, 0.2), *np.arange(7, 11, 0.2), *np.arange(100, 101, 0.2)]
    results = run(save(tmp_path / "a.ts", [operation()] * 45, rate=5, times=times), tmp_path / "out", models=(toy,))
    assert "no frames from 0:03 to 0:07" in results.notices and "leap in its clock at 0:11" in results.notices
    assert results.report["video"]["duration_s"] == pytest.approx(12)


def test_an_onnx_model_that_does_not_fit_its_card_is_refused(tmp_path, toy, still):
    two_inputs = toy_model(tmp_path / "other", second_input=True)
    (toy.path / "model.onnx").write_bytes(two_inputs.read("model.onnx"))
    with pytest.raises(BadInput, match="not those on its card"):
        run(still, tmp_path / "out", models=(toy,))


@pytest.mark.parametrize(("rate", "analysed"), [(2, 2), (25, 25), (30, 30), (50, 25), (59.94, 30), (120, 30)])
def test_every_frame_is_analysed_up_to_30_a_second(rate, analysed):
    times = (np.arange(round(10 * rate)) / rate).round(3)
    assert len(choose_frames(times, quick=False)) == 10 * analysed


def test_a_jittery_clock_loses_no_frame():
    times = np.arange(300) / 30 + np.random.default_rng(0).uniform(-0.005, 0.005, 300)
    assert len(choose_frames(times, quick=False)) == 300
