import logging

from celery import Celery

from webapp import celery


def test_tasks_run_at_the_start_with_no_broker_and_a_failure_neither_stops_others_nor_names_a_file(monkeypatch, caplog):
    app = Celery(task_cls=celery.PrivateTask, broker="none://", set_as_current=False, fixups=[])
    app.conf.result_expires = None
    monkeypatch.setattr(celery, "app", app)
    caplog.set_level(logging.INFO)
    runs = []

    @celery.periodic_task(days=1)
    def broken():
        runs.append("broken")
        raise OSError(file_name)

    @celery.periodic_task(hours=1)
    def working():
        runs.append("working")

    file_name, scheduler = "Jane Doe.mp4", celery.LocalScheduler(app)
    for _ in range(4):
        scheduler.tick()
    assert sorted(runs) == ["broken", "working"]
    assert "broken failed: OSError" in caplog.text and "Jane" not in caplog.text
