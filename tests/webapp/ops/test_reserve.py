import shutil
from types import SimpleNamespace

from django.http import HttpResponse

from webapp.ops import reserve


def test_only_deletions_use_up_the_reserve(rf, settings, tmp_path, monkeypatch):
    def files_left_after(request, status):
        response = reserve.release_when_full(lambda _: HttpResponse(status=status))(request)
        return len(list(tmp_path.glob("reserve-*"))), response

    settings.STATE_DIR = tmp_path
    reserve.refill()
    assert files_left_after(rf.delete("/api/v1/cases/1/"), 204)[0] == 4
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert files_left_after(rf.get("/"), 200)[0] == 2
    left, response = files_left_after(rf.delete("/api/v1/cases/1/"), 507)
    assert (left, response.status_code) == (0, 507) and "Delete old cases" not in response.text
