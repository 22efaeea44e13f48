"""The process of the worker that `trocar serve` starts and stops."""

import os
import socket

import django

from workers import lifeline


def main() -> None:
    django.setup()
    from webapp.jobs.models import QUEUES
    from workers.app import work
    from workers.runner import Runner

    def end() -> None:
        runner.stop()
        os._exit(0)  # Celery would poll for seconds more, and its messages hold nothing to lose

    runner = Runner(f"serve@{socket.gethostname()}", list(QUEUES))
    lifeline.when_cut(end)
    work(runner)


if __name__ == "__main__":
    main()
