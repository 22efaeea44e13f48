"""Compares the stored files with the rows, both ways."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from django.conf import settings
from django.template.defaultfilters import filesizeformat

from webapp.core import storage
from webapp.core.storage import Unreachable
from webapp.ops import inventory
from webapp.ops.doctor import Finding

SETTLE_S = 2  # a running site stores a file a moment before its row, and removes it a moment after
MOST_NAMED = 20


class _Comparison(NamedTuple):
    sizes: dict[Path, int]
    broken: dict[Path, inventory.Need]
    strays: set[Path]


def stored_files() -> Iterator[Finding]:
    try:
        storage.write(probe := settings.FILE_UPLOAD_TEMP_DIR / f"doctor-{uuid4()}", b"probe")
        storage.remove(probe)
    except OSError as error:
        mend = "Check the TROCAR_S3_ settings, and that the bucket exists." if settings.S3_URL else "Mend the disk."
        yield Finding("fault", f"Files cannot be stored: {error.strerror or error}", mend)
        if isinstance(error, Unreachable):  # a read-only or full disk can still be compared
            return
    found = _compare()
    if found.broken or found.strays:
        time.sleep(SETTLE_S)
        first, found = found, _compare()
        broken = {path: need for path, need in found.broken.items() if path in first.broken}
        found = found._replace(broken=broken, strays=found.strays & first.strays)
    yield from _broken(found)
    yield from _strays(found)
    if not found.broken and not found.strays:
        size = filesizeformat(sum(found.sizes.values()))
        yield Finding("ok", f"{len(found.sizes):,} files, {size}: every row has its files, and every file its row.")


def _compare() -> _Comparison:
    sizes = {file.path: file.size for file in inventory.stored()}
    needs, folders = inventory.needs(), inventory.folders() | storage.unsettled()
    broken = {path: need for path, need in needs.items() if path not in sizes or need.size not in (None, sizes[path])}
    strays = {path for path in sizes.keys() - needs.keys() if folders.isdisjoint([path, *path.parents])}
    return _Comparison(sizes, broken, strays)


def _broken(found: _Comparison) -> Iterator[Finding]:
    owners = defaultdict(list)
    for path, need in sorted(found.broken.items()):
        fault = f"has {found.sizes[path]:,} bytes, not {need.size:,}" if path in found.sizes else "is missing"
        owners[need.owner].append(f"{inventory.key(path)} {fault}")
    mend = f"Copy it from the `files` folder of a backup into {settings.S3_URL or settings.FILES_DIR}."
    for owner, faults in list(owners.items())[:MOST_NAMED]:
        more = f", and {len(faults) - 1} more of its files are wrong" if faults[1:] else ""
        otherwise = "run the job's work anew" if owner.startswith("job") else "delete it and bring it in again"
        yield Finding("fault", f"The {owner}: {faults[0]}{more}.", f"{mend} With no backup, {otherwise}.")
    if (rest := len(owners) - MOST_NAMED) > 0:
        mend = "With so many, check first that the right disk is mounted, or the right bucket named."
        yield Finding("fault", f"{rest:,} more rows lack files.", mend)


def _strays(found: _Comparison) -> Iterator[Finding]:
    places: dict[str, int] = defaultdict(int)
    for path in sorted(found.strays):
        area, *rest = inventory.key(path).split("/")
        places["/".join([area, *rest[: 2 if area == "models" else 1]])] += found.sizes[path]
    mend = "Check that this is the right database. If so, delete it: it may hold patient data, and no page shows it."
    for place, size in list(places.items())[:MOST_NAMED]:
        yield Finding("warning", f"No row owns {place} ({filesizeformat(size)}).", mend)
    if (more := len(places) - MOST_NAMED) > 0:
        yield Finding("warning", f"No row owns {more:,} more places.", "Run this again once those above are gone.")
