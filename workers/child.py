"""The process of one attempt, so that a crash, a leak or torch never reaches the worker."""

import os
import sys

import django

from workers import lifeline


def main(job_id: str, number: str) -> None:
    lifeline.when_cut(lambda: lifeline.kill_group(os.getpid()))
    django.setup()
    from webapp.jobs.models import Job
    from workers import attempt

    if job := Job.objects.filter(pk=job_id, attempt=number).first():
        if job.queue != "analysis" and sys.platform != "win32":
            os.nice(10)  # an analysis gets the cores first
        attempt.run(job)


if __name__ == "__main__":
    main(*sys.argv[1:])
