"""Opens the datasets that a job's parameters name."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ml.datasets.sample import Sample
from webapp.datasets.snapshots import open_snapshot
from webapp.jobs.models import Job


@contextmanager
def open_datasets(job: Job, key: str = "datasets") -> Iterator[list[Sequence[Sample]]]:
    """Open the datasets listed in `job.params[key]`, as they were when the job was submitted."""
    with ExitStack() as stack:
        yield [
            stack.enter_context(open_snapshot(snapshot, job.team_id, job.out_folder)) for snapshot in job.params[key]
        ]
