import pytest

from webapp import downloads

CONTENT = bytes(range(100))


@pytest.fixture
def get(rf, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "CHUNK_BYTES", 7)
    (path := tmp_path / "stored").write_bytes(CONTENT)

    def get(**headers):
        answer = downloads.send(rf.get("/", headers=headers), path, "overlay.mp4")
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
