"""Opens the datasets that a job's parameters name."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ml.datasets.sample import Sample
from webapp.datasets.snapshots import open_snapshot
from webapp.jobs.models import Job


@contextmanager
def datasets(job: Job, key: str = "datasets") -> Iterator[list[Sequence[Sample]]]:
    with ExitStack() as stack:
        yield [stack.enter_context(open_snapshot(kept, job.team_id, job.out_folder)) for kept in job.params[key]]
