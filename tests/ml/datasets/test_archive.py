import stat
import zipfile

import pytest

from ml.datasets import archive
from ml.datasets.archive import extract_zip
from ml.datasets.reading import open_dataset
from ml.errors import BadInput
from tests.ml.datasets.sets import BLOOD, write


def write_zip(folder, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path := folder / "set.zip", "w", compression) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


def link():
    member = zipfile.ZipInfo("images")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def test_a_zips_samples_are_readable_until_the_block_ends(tmp_path):
    write(tmp_path, {"a.jpg": None, "a.png": BLOOD})
    members = {
        "Sal 4\\images\\a.jpg": (tmp_path / "a.jpg").read_bytes(),
        "Sal 4/blood/a.png": (tmp_path / "a.png").read_bytes(),
        "Sal 4/blood/._a.png": "",
        "__MACOSX/Sal 4/images/a.jpg": "",
    }
    with open_dataset(write_zip(tmp_path, members)) as [sample]:
        assert sample.read_labels()["blood"].sum() == BLOOD.sum()
    assert not sample.image.exists()


def test_utf8_names_without_the_utf8_flag(tmp_path):
    path = write_zip(tmp_path, {"xx.txt": ""})
    path.write_bytes(path.read_bytes().replace(b"xx.txt", "ł.txt".encode()))
    extract_zip(path, tmp_path / "out")
    assert (tmp_path / "out" / "ł.txt").exists()


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ("../x.png", "../x.png points outside"),
        ("a\\..\\..\\x.png", "outside"),
        ("/x.png", "outside"),
        ("C:/x.png", "outside"),
        (link(), "images is a link"),
        ("a/" * 40 + "x", "folders deep"),
        ("x" * 300, "too long"),
    ],
)
def test_nothing_is_written_from_an_unsafe_zip(tmp_path, member, cause):
    with pytest.raises(BadInput, match=f"^upload.zip: .*{cause}"):
        extract_zip(write_zip(tmp_path, {"first": "", member: "x"}), tmp_path / "out", "upload.zip")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["set.zip"]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("MAX_BYTES", "the limit is 0 GiB"),
        ("HARMLESS_BYTES", "200 times"),
        ("MAX_FILES", "1 files"),
        ("MAX_FOLDERS", "folders"),
    ],
)
def test_limits_are_checked_before_unpacking(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(archive, limit, 1)
    with pytest.raises(BadInput, match=cause):
        extract_zip(write_zip(tmp_path, {"a": "", "b/c": bytes(10**6)}), tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


def test_a_file_and_a_folder_of_one_name(tmp_path):
    with pytest.raises(BadInput, match="twice"):
        extract_zip(write_zip(tmp_path, {"a": "", "a/b": ""}), tmp_path / "out")


def test_compression_that_cannot_be_bounded_is_refused(tmp_path):
    with pytest.raises(BadInput, match="Deflate"):
        extract_zip(write_zip(tmp_path, {"a": "x"}, zipfile.ZIP_BZIP2), tmp_path / "out")


def test_damage_anywhere_gives_a_message_or_the_right_file(tmp_path):
    whole = write_zip(tmp_path, {"a": "some text " * 9}).read_bytes()
    for place in range(len(whole)):
        write(tmp_path, {"set.zip": whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :]})
        try:
            extract_zip(tmp_path / "set.zip", tmp_path / str(place))
        except BadInput as error:
            assert str(error).startswith("set.zip: ")
        else:
            assert (tmp_path / str(place) / "a").read_text() == "some text " * 9


def test_a_listing_that_is_far_too_long_is_not_read(tmp_path, monkeypatch):
    path = write_zip(tmp_path, {f"{number}{'x' * 60_000}": "" for number in range(20)})
    monkeypatch.setattr(archive, "MAX_FILES", 10)
    monkeypatch.delattr(zipfile, "ZipInfo")
    with pytest.raises(BadInput, match="more than 10 files"):
        extract_zip(path, tmp_path / "out")
