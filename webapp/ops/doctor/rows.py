"""The checks of the database, and of the workers that it lists."""

from collections.abc import Iterator

from django import db
from django.utils.timesince import timesince

from ml.errors import BadInput
from webapp.jobs.models import Job, Worker
from webapp.jobs.queues import queues
from webapp.ops import releases
from webapp.ops.doctor import Finding

RESTORE = "Restore the latest backup on an empty site, with `trocar restore`."


def database() -> Iterator[Finding]:
    name, embedded = db.connection.display_name, db.connection.vendor == "sqlite"
    try:
        releases.require_current()
        if embedded:  # PostgreSQL minds its own pages
            with db.connection.cursor() as cursor:
                cursor.execute("PRAGMA quick_check(1)")
                if (verdict := cursor.fetchone()[0]) != "ok":
                    raise db.DatabaseError(verdict)
            db.connection.check_constraints()
    except BadInput as error:
        text, _, mend = str(error).partition(". ")
        yield Finding("fault", f"{text}.", mend)
    except db.Error as error:
        mend = f"If its disk is well and writable, it is damaged. {RESTORE}"
        text = f"{name} cannot be read: {' '.join(str(error).split())}"
        yield Finding("fault", text, mend if embedded else "Start PostgreSQL, and check DATABASE_URL.")
    else:
        yield Finding("ok", f"{name} answers, and its tables are those of this release.")


def workers() -> Iterator[Finding]:
    everyone = list(Worker.objects.all())
    for worker in everyone:
        if not worker.is_alive:
            text = f"{worker.name} has been silent for {timesince(worker.last_seen)}."
            yield Finding("warning", text, "Read its log, and start it again. Others take over its jobs.")
        elif worker.version != releases.RELEASE:
            text = f"{worker.name} runs Trocar {worker.version}, and this is {releases.RELEASE}."
            yield Finding("fault", text, "Give the site and all workers the same release, and start them again.")
        else:
            yield Finding("ok", f"{worker.name} serves {', '.join(worker.queues)} on {worker.device}.")
    if not any(worker.is_alive for worker in everyone):
        yield Finding("warning", "No worker is running, so no job starts.", "Start `trocar serve`, or `trocar worker`.")
        return
    for queue in queues(Job.objects.all()):
        if not queue.workers:
            text = f"No worker serves the queue {queue.name}, which has {queue.queued} waiting."
            yield Finding("fault", text, f"Start one: trocar worker --queue {queue.name}")
