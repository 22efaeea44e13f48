import pytest

from trocar import ClientError
from trocar.client.recordings import find_cases


def test_videos_are_found_on_a_typical_usb_drive(tmp_path):
    names = ["b/op 10.MP4", "b/op 2.mp4", "b/op.mp4", "a/00001.MTS", "a/00000.MTS", "lone.avi"]
    for name in [*names, "b/._op.mp4", "b/notes.txt", ".Trashes/old.mp4", "$RECYCLE.BIN/old.mp4", "@eaDir/small.mp4"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def found(*paths, parts):
        cases = find_cases([tmp_path / path for path in paths], parts)
        return [[video.relative_to(tmp_path).as_posix() for video in case] for case in cases]

    in_parts = [["lone.avi"], ["a/00000.MTS", "a/00001.MTS"], ["b/op.mp4", "b/op 2.mp4", "b/op 10.MP4"]]
    assert found(".", parts=True) == in_parts
    assert found(".", parts=False) == [[video] for case in in_parts for video in case]
    assert found("b/op 2.mp4", "lone.avi", parts=True) == [["b/op 2.mp4", "lone.avi"]]


def test_a_folder_with_no_video_is_explained(tmp_path):
    with pytest.raises(ClientError, match="no video in this folder"):
        find_cases([tmp_path], parts=False)


def test_dicom_files_are_found_with_no_suffix(tmp_path):
    for name in ("IM000001", "1.2.840.7", "DICOMDIR"):
        (tmp_path / name).write_bytes(bytes(128) + b"DICM")
    (tmp_path / "README").write_text("Exported from theatre 4")
    assert [case[0].name for case in find_cases([tmp_path], parts=False)] == ["1.2.840.7", "IM000001"]
