"""The entry point of the worker process that `trocar serve` starts and stops."""

import os
import socket

import django

from workers import processes


def main() -> None:
    django.setup()
    from webapp.jobs.models import QUEUES
    from workers import node

    def stop() -> None:
        node.stop(name)
        os._exit(0)  # Celery's own shutdown would poll the broker for several more seconds

    name = f"serve@{socket.gethostname()}"
    processes.on_parent_exit(stop)
    node.start(name, QUEUES)


if __name__ == "__main__":
    main()
