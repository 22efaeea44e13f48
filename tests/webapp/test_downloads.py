import random
from itertools import pairwise

import pytest

from webapp.core import downloads, storage

CONTENT = bytes(range(100))


@pytest.fixture
def get(rf, settings, monkeypatch):
    monkeypatch.setattr(downloads, "CHUNK_BYTES", 7)
    path = settings.FILES_DIR / "jobs" / "one" / "stored"

    def get(method="GET", content=CONTENT, **headers):
        if not storage.exists(path):
            storage.write(path, content)
        answer = downloads.send_file(rf.generic(method, "/", headers=headers), path, "overlay.mp4")
        body = answer.getvalue()
        answer.close()
        return answer, body

    return get


@pytest.mark.parametrize(
    ("header", "first", "last"),
    [
        ("0-0", 0, 0),
        ("10-29", 10, 29),
        ("90-", 90, 99),
        ("0-", 0, 99),
        ("-5", 95, 99),
        ("-500", 0, 99),
        ("98-500", 98, 99),
    ],
)
def test_a_range_gives_its_bytes(get, header, first, last):
    answer, body = get(Range=f"bytes={header}")
    assert (answer.status_code, body) == (206, CONTENT[first : last + 1])
    assert (answer["Content-Range"], answer["Content-Length"]) == (f"bytes {first}-{last}/100", str(len(body)))


@pytest.mark.parametrize(
    "header", ["", "bytes=-", "bytes=9-3", "bytes=0-1,5-6", "lines=0-1", "bytes=" + "9" * 5000 + "-"]
)
def test_any_other_header_gives_the_whole_file(get, header):
    answer, body = get(Range=header)
    assert (answer.status_code, body, answer["Content-Type"]) == (200, CONTENT, "video/mp4")


@pytest.mark.parametrize("header", ["bytes=100-", "bytes=200-300", "bytes=-0"])
def test_a_range_with_no_byte_is_refused(get, header):
    answer, _ = get(Range=header)
    assert (answer.status_code, answer["Content-Range"]) == (416, "bytes */100")


def test_a_download_resumes_only_into_the_same_file(get):
    assert get(Range="bytes=50-", If_Range=get()[0]["ETag"])[1] == CONTENT[50:]
    assert get(Range="bytes=50-", If_Range='"another"')[1] == CONTENT
    assert get(Range="bytes=50-", If_Range=f"W/{get()[0]['ETag']}")[1] == CONTENT


def test_head_gives_the_size_and_ignores_a_range(get):
    answer, body = get("HEAD", Range="bytes=0-9")
    assert (answer.status_code, answer["Content-Length"], body) == (200, "100", b"")


@pytest.mark.parametrize(("header", "status"), [("", 200), ("bytes=-5", 200), ("bytes=0-", 416)])
def test_an_empty_file(get, header, status):
    assert get(content=b"", Range=header)[0].status_code == status


def test_ranges_cut_at_random_join_into_the_file(get):
    choose = random.Random(0)
    for _ in range(5):
        cuts = [0, *sorted(choose.sample(range(1, 100), 4))]
        ranges = [f"{start}-{end - 1}" for start, end in pairwise(cuts)] + [f"-{100 - cuts[-1]}"]
        assert b"".join(get(Range=f"bytes={each}")[1] for each in ranges) == CONTENT
