"""Unpacks a zip that nobody has vouched for."""

import shutil
import stat
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath

from ml.datasets.tree import MOST_FILES, MOST_LEVELS
from ml.errors import BadInput
from ml.files import is_clutter
from ml.zips import TooManyFiles, open_zip

MOST_BYTES = 100 * 2**30
MOST_FOLDERS = 100_000
MOST_GROWTH = 200  # pictures hardly shrink in a zip, so a set that does by more than this is not one
SMALL = 2**28  # below this, growth does no harm
UTF8_NAME, ENCRYPTED = 0x800, 0x1


def unpack(archive: Path, folder: Path, label: str | None = None) -> None:
    """Checks the whole listing before it writes anything into `folder`. Messages call the zip `label`."""
    label = label or archive.name
    try:
        with open_zip(archive, MOST_FILES) as zipped:
            members = _members(zipped, label)
            folder.mkdir(parents=True, exist_ok=True)
            _check_size(sum(member.file_size for _, member in members), archive, folder, label)
            for name, member in members:
                _extract(zipped, member, folder / name, f"{label}: {name}")
    except TooManyFiles:
        raise BadInput(f"{label}: holds more than {MOST_FILES:,} files") from None
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise BadInput(f"{label}: not a folder or a readable zip") from None


def _members(zipped: zipfile.ZipFile, label: str) -> list[tuple[PurePosixPath, zipfile.ZipInfo]]:
    members, folders = [], set[PurePosixPath]()
    for member in zipped.infolist():
        text = _name(member).replace("\\", "/")
        name = PurePosixPath(text)
        if name.is_absolute() or ".." in name.parts or any(PureWindowsPath(part).drive for part in name.parts):
            raise BadInput(f"{label}: {text} points outside the archive")
        if stat.S_ISLNK(member.external_attr >> 16):
            raise BadInput(f"{label}: {text} is a link: zip the file itself")
        if len(name.parts) > MOST_LEVELS or len(text) > 1000 or any(len(part.encode()) > 255 for part in name.parts):
            raise BadInput(f"{label}: the path {text[:80]}… is too long, or over {MOST_LEVELS} folders deep")
        if member.header_offset < 0:
            raise zipfile.BadZipFile
        if text.endswith("/") or not name.parts or any(map(is_clutter, name.parts)):
            continue
        if member.flag_bits & ENCRYPTED:
            raise BadInput(f"{label}: it is encrypted: zip it again with no password")
        if name.parent not in folders:
            folders.update(name.parents)
        if len(folders) > MOST_FOLDERS:
            raise BadInput(f"{label}: holds more than {MOST_FOLDERS:,} folders")
        members.append((name, member))
    return members


def _name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without saying so, and zipfile then reads them as code page 437."""
    if member.flag_bits & UTF8_NAME:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _check_size(size: int, archive: Path, folder: Path, label: str) -> None:
    """zipfile never reads past a member's stated size, so the listing can be trusted."""
    amount = f"{label}: unpacks to {size / 2**30:.1f} GiB"
    if size > MOST_BYTES:
        raise BadInput(f"{amount}, and the limit is {MOST_BYTES // 2**30} GiB")
    if size > max(SMALL, MOST_GROWTH * archive.stat().st_size):
        raise BadInput(f"{amount}, and the limit is {MOST_GROWTH} times the zip's own size")
    if size > shutil.disk_usage(folder).free:
        raise BadInput(f"{amount}, which is more than the free disk space")


def _extract(zipped: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path, label: str) -> None:
    # zipfile inflates only Deflate in bounded steps.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInput(f"{label} is not compressed with Deflate: zip it again so, or unpack it and give the folder")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with zipped.open(member) as source, target.open("xb") as file:
            shutil.copyfileobj(source, file)
    except (FileExistsError, NotADirectoryError):
        raise BadInput(f"{label} is in the archive twice") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise BadInput(f"{label} is damaged") from None
