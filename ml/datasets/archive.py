"""Safe extraction of untrusted zip files."""

import shutil
import stat
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from ml.datasets.tree import MAX_DEPTH, MAX_FILES
from ml.errors import BadInput
from ml.files import TooManyFiles, is_clutter, open_zip

MAX_BYTES = 100 * 2**30
MAX_FOLDERS = 100_000
MAX_COMPRESSION_RATIO = 200  # images hardly compress, so a higher ratio suggests a zip bomb
HARMLESS_BYTES = 2**28  # smaller archives are harmless at any compression ratio
UTF8_NAME, ENCRYPTED = 0x800, 0x1


def extract_zip(archive: Path, folder: Path, label: str | None = None) -> None:
    """Validate every entry of a zip, then extract it into `folder`. `label` names the zip in error messages."""
    label = label or archive.name
    try:
        with open_zip(archive, MAX_FILES) as zipped:
            members = _list_safe_members(zipped, label)
            folder.mkdir(parents=True, exist_ok=True)
            _check_size(sum(member.file_size for _, member in members), archive, folder, label)
            for name, member in members:
                _extract_member(zipped, member, folder / name, f"{label}: {name}")
    except TooManyFiles:
        raise BadInput(f"{label}: holds more than {MAX_FILES:,} files") from None
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise BadInput(f"{label}: not a folder or a readable zip") from None


def _list_safe_members(zipped: zipfile.ZipFile, label: str) -> list[tuple[PurePosixPath, zipfile.ZipInfo]]:
    """Return the path and entry of each file to extract. Raise BadInput for an unsafe or encrypted entry."""
    members, folders = [], set[PurePosixPath]()
    for member in zipped.infolist():
        text = _decode_name(member).replace("\\", "/")
        name = PurePosixPath(text)
        if name.is_absolute() or ".." in name.parts or any(PureWindowsPath(part).drive for part in name.parts):
            raise BadInput(f"{label}: {text} points outside the archive")
        if stat.S_ISLNK(member.external_attr >> 16):
            raise BadInput(f"{label}: {text} is a link: zip the file itself")
        if len(name.parts) > MAX_DEPTH or len(text) > 1000 or any(len(part.encode()) > 255 for part in name.parts):
            raise BadInput(f"{label}: the path {text[:80]}… is too long, or over {MAX_DEPTH} folders deep")
        if member.header_offset < 0:
            raise zipfile.BadZipFile
        if text.endswith("/") or not name.parts or any(map(is_clutter, name.parts)):
            continue
        if member.flag_bits & ENCRYPTED:
            raise BadInput(f"{label}: it is encrypted: zip it again with no password")
        if name.parent not in folders:
            folders.update(name.parents)
        if len(folders) > MAX_FOLDERS:
            raise BadInput(f"{label}: holds more than {MAX_FOLDERS:,} folders")
        members.append((name, member))
    return members


def _decode_name(member: zipfile.ZipInfo) -> str:
    """Return an entry's name. macOS and Linux write UTF-8 without the flag, which zipfile reads as code page 437."""
    with suppress(UnicodeError):
        if not member.flag_bits & UTF8_NAME:
            return member.filename.encode("cp437").decode()
    return member.filename


def _check_size(size: int, archive: Path, folder: Path, label: str) -> None:
    """Raise BadInput if the extracted size is too large. zipfile never reads past an entry's declared size."""
    amount = f"{label}: unpacks to {size / 2**30:.1f} GiB"
    if size > MAX_BYTES:
        raise BadInput(f"{amount}, and the limit is {MAX_BYTES // 2**30} GiB")
    if size > max(HARMLESS_BYTES, MAX_COMPRESSION_RATIO * archive.stat().st_size):
        raise BadInput(f"{amount}, and the limit is {MAX_COMPRESSION_RATIO} times the zip's own size")
    if size > shutil.disk_usage(folder).free:
        raise BadInput(f"{amount}, which is more than the free disk space")


def _extract_member(zipped: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path, label: str) -> None:
    # Deflate is the only method that zipfile decompresses with bounded memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInput(f"{label} is not compressed with Deflate: zip it with Deflate, or unpack it and give the folder")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with zipped.open(member) as source, target.open("xb") as file:
            shutil.copyfileobj(source, file)
    except (FileExistsError, NotADirectoryError):
        raise BadInput(f"{label} is in the archive twice") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise BadInput(f"{label} is damaged") from None
