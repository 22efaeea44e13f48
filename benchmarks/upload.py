"""Uploads one very large recording to a real site, and reports the site's memory use.

    python -m benchmarks.upload [GIGABYTES]

The first half goes in one request, the second in requests of a browser's size. It needs that much free disk.
"""

import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.trocar.served import Served
from tests.webapp.material import recording

PIECE, CHUNK = 2**20, 2**25
WARM_UP_BYTES = 2**28  # bytes after which the site has allocated all its buffers


@dataclass
class RequestBody:
    """A request body of `size` bytes from a stream. It has a length, so `requests` does not use chunked encoding."""

    pieces: Iterator[bytes]
    size: int

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[bytes]:
        return (next(self.pieces) for _ in range(self.size // PIECE))


def main(gigabytes: float = 20) -> None:
    size = round(gigabytes * 2**30 / (2 * CHUNK)) * 2 * CHUNK
    digest, peaks = hashlib.sha256(), []
    with tempfile.TemporaryDirectory() as scratch, Served(Path(scratch)) as site:
        site.add_admin()
        video = recording(Path(scratch, "video.mp4")).read_bytes()
        created = site.http.post(f"{site.url}/api/v1/uploads/", headers={"Upload-Length": str(size)})
        assert created.ok, created.text
        processes = [site.process, *site.process.children(recursive=True)]

        def pieces() -> Iterator[bytes]:
            """Yield a short MP4, followed by a padding box that runs to the end of the file."""
            noise = os.urandom(PIECE)
            for start in range(0, size, PIECE):
                piece = noise if start else (video + b"\0\0\0\0free" + noise)[:PIECE]
                digest.update(piece)
                if not start % (8 * PIECE):
                    peaks.append((start, sum(process.memory_info().rss for process in processes)))
                yield piece

        stream, offset, started, cpu_before = pieces(), 0, time.monotonic(), _cpu_s(processes)
        for length in [size // 2] + [CHUNK] * (size // 2 // CHUNK):
            headers = {"Content-Type": "application/offset+octet-stream", "Upload-Offset": str(offset)}
            response = site.http.patch(created.headers["Location"], RequestBody(stream, length), headers=headers)
            offset = int(response.headers["Upload-Offset"])
        sent = time.monotonic()
        case = site.post("cases", json={"uploads": [created.json()["id"]]})
        assert case["parts"][0]["sha256"] == digest.hexdigest()
        cpu_s = _cpu_s(processes) - cpu_before
        print(f"{size / 2**30:.1f} GiB in {sent - started:.0f} s, with {cpu_s:.0f} s of the site's CPU")
        print(f"The case was made {time.monotonic() - sent:.1f} s after the last byte, with the right SHA-256")
    early, peak = max(rss for at, rss in peaks if at <= WARM_UP_BYTES), max(rss for _, rss in peaks)
    print(f"Memory of site and worker: {early / 2**20:.0f} MiB in the first 256 MiB, {peak / 2**20:.0f} MiB at most")


def _cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
