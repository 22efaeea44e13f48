"""Compares a resumed or shared analysis of four chunks with an uninterrupted one."""

import pytest

from ml.analysis import pipeline, plan
from tests.webapp.material import recording
from webapp.core import storage
from webapp.jobs.models import Job
from workers import attempt, cleanup, lifecycle


@pytest.fixture
def runs(monkeypatch):
    """Return the list of the indexes of the analysed chunks. `runs.before[n]` is called once, before chunk n."""

    class Runs(list):
        before = {}

    def run_chunk(plan, chunk, *args):
        runs.before.pop(index := plan.chunks.index(chunk), lambda: None)()
        runs.append(index)
        real(plan, chunk, *args)

    runs, real = Runs(), pipeline.run_chunk
    monkeypatch.setattr(plan, "CHUNK_S", 1)
    monkeypatch.setattr(pipeline, "run_chunk", run_chunk)
    monkeypatch.setattr(pipeline, "ThreadPoolExecutor", SerialExecutor)
    return runs


class SerialExecutor(pipeline.ThreadPoolExecutor):
    """Runs the chunks in order, on the test's own database connection."""

    def submit(self, function, *args):
        function(*args)
        return super().submit(lambda: None)


@pytest.fixture
def video(tmp_path):
    return recording(tmp_path / "long.mp4", seconds=4, rate=5, bleeds_from=0.5)


@pytest.fixture
def expected(member, video, runs):
    tables = result_tables(member, member.case(video))
    assert runs == [0, 1, 2, 3]
    runs.clear()
    return tables


def result_tables(client, case):
    files = client.finished(case["job"])["files"]
    return [client.get(files[name]).getvalue() for name in ("frames.csv", "episodes.csv")]


def test_a_crashed_analysis_resumes_from_its_last_chunk(member, video, runs, expected):
    case = member.case(video)
    runs.before[2] = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        attempt.run(job := lifecycle.claim("analysis", "a"))
    lifecycle.release(job, "It crashed.", crashed=True)
    cleanup.clean_up_attempt(job)
    assert result_tables(member, case) == expected
    assert runs == [0, 1, 2, 3]


def test_an_idle_worker_takes_chunks_from_the_end(member, video, runs, expected, settings):
    def other_worker():
        for _ in range(2):
            attempt.run(job := lifecycle.claim("analysis", "b"))
            cleanup.clean_up_attempt(job)

    case = member.case(video)
    runs.before[1] = other_worker
    assert result_tables(member, case) == expected
    assert runs == [0, 3, 2, 1]
    assert member.read("jobs")["count"] == 2
    lifecycle.delete_finished_assistants()
    jobs = settings.FILES_DIR / "jobs"
    assert Job.objects.count() == len({file.path.relative_to(jobs).parts[0] for file in storage.walk(jobs)}) == 2


def test_a_waiting_case_comes_before_assistance(member, video, clip, runs):
    member.case(video)
    waiting, claimed = member.case(clip), []
    runs.before[0] = lambda: claimed.append(lifecycle.claim("analysis", "b"))
    attempt.run(lifecycle.claim("analysis", "a"))
    assert str(claimed[0].pk) == waiting["job"]["id"]
