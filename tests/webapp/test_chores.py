import threading

from webapp import chores


def test_a_chore_that_fails_stops_no_other_and_each_keeps_its_period(monkeypatch, caplog):
    monkeypatch.setattr(chores, "autodiscover_modules", lambda name: None)
    monkeypatch.setattr(chores, "_periods", {})
    monkeypatch.setattr(chores, "LOOK_EVERY_S", 0)
    stopping, done = threading.Event(), []

    @chores.every(days=1)
    def broken():
        done.append("daily")
        raise OSError("Jane Doe.mp4")

    @chores.every(seconds=0)
    def often():
        done.append("often")
        if len(done) == 3:
            stopping.set()

    chores.start(stopping).join()
    assert done == ["daily", "often", "often"] and "broken" in caplog.text and "Jane" not in caplog.text
