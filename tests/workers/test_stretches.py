"""A case of four stretches, resumed and shared, against an unbroken run."""

import pytest

from ml.analysis import pipeline, plan
from tests.webapp.material import recording
from webapp import storage
from webapp.jobs.models import Job
from workers import attempt, leftovers, lifecycle


@pytest.fixture
def runs(monkeypatch):
    """Lists the stretches that are analysed, by their number. `runs.before[n]` happens once, before stretch n."""

    class Runs(list):
        before = {}

    def run_stretch(plan, stretch, *args):
        runs.before.pop(index := plan.stretches.index(stretch), lambda: None)()
        runs.append(index)
        real(plan, stretch, *args)

    runs, real = Runs(), pipeline.run_stretch
    monkeypatch.setattr(plan, "STRETCH_S", 1)
    monkeypatch.setattr(pipeline, "run_stretch", run_stretch)
    monkeypatch.setattr(pipeline, "ThreadPoolExecutor", InThisThread)
    return runs


class InThisThread(pipeline.ThreadPoolExecutor):
    """One stretch after another, on the test's own database connection, however many cores there are."""

    def submit(self, function, *args):
        function(*args)
        return super().submit(lambda: None)


@pytest.fixture
def film(tmp_path):
    return recording(tmp_path / "long.mp4", seconds=4, rate=5, bleeds_from=0.5)


@pytest.fixture
def unbroken(member, film, runs):
    figures = figures_of(member, member.case(film))
    assert runs == [0, 1, 2, 3]
    runs.clear()
    return figures


def figures_of(client, case):
    files = client.finished(case["job"])["files"]
    return [client.get(files[name]).getvalue() for name in ("frames.csv", "episodes.csv")]


def test_a_crashed_analysis_goes_on_from_its_last_stretch(member, film, runs, unbroken):
    case = member.case(film)
    runs.before[2] = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        attempt.run(job := lifecycle.claim("analysis", "a"))
    lifecycle.release(job, "It crashed.", crashed=True)
    leftovers.tidy(job)
    assert figures_of(member, case) == unbroken
    assert runs == [0, 1, 2, 3]


def test_an_idle_worker_takes_stretches_from_the_end(member, film, runs, unbroken, settings):
    def other_worker():
        for _ in range(2):
            attempt.run(job := lifecycle.claim("analysis", "b"))
            leftovers.tidy(job)

    case = member.case(film)
    runs.before[1] = other_worker
    assert figures_of(member, case) == unbroken
    assert runs == [0, 3, 2, 1]
    assert member.read("jobs")["count"] == 2
    lifecycle.dismiss_assistants()
    jobs = settings.FILES_DIR / "jobs"
    assert Job.objects.count() == len({file.path.relative_to(jobs).parts[0] for file in storage.walk(jobs)}) == 2


def test_a_waiting_case_comes_before_assistance(member, film, clip, runs):
    member.case(film)
    waiting, claimed = member.case(clip), []
    runs.before[0] = lambda: claimed.append(lifecycle.claim("analysis", "b"))
    attempt.run(lifecycle.claim("analysis", "a"))
    assert str(claimed[0].pk) == waiting["job"]["id"]
