"""Runs a site and two workers on PostgreSQL and Redis, breaks them at random moments, and checks that nothing is lost.

    python -m tests.faults --faults 100 --seed 1

It must be root, to mount the small file system that it fills. The seed sets the order of faults and jobs and the
pauses between them; the point in a job at which each fault happens depends on the machine.
"""

import argparse
import random
import signal
import sys
import time
from collections import Counter

from tests.faults.cluster import run_cluster


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--s3", action="store_true", help="keep the files on S3, and share no folder")
    parser.add_argument("--light", action="store_true", help="leave out the kinds of job that load torch")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with run_cluster(workers=2, s3=options.s3) as cluster:
        problems = ["The run itself failed."]
        try:
            problems = run(cluster, options)
        finally:
            if problems:
                print(cluster.logs(), file=sys.stderr)
    print(*problems or ["Nothing was lost."], sep="\n")
    return bool(problems)


def run(cluster, options):
    from tests.faults import checks, faults, workload  # these need Django to be set up

    checks.record_endings()
    load = workload.Workload(cluster, random.Random(options.seed), options.light)
    load.run_each_once()
    undisturbed = checks.collect_results()

    began, rng, done = time.monotonic(), random.Random(options.seed), Counter()
    with load.submitting():
        for number, fault in enumerate(faults.shuffled(options.faults, rng), 1):
            load.allow_one()
            time.sleep(rng.uniform(0, 4))
            print(f"{number:3} {time.monotonic() - began:5.0f} s  {fault.__name__}", flush=True)
            fault(cluster, load, random.Random(rng.random()))
            done[fault.__name__] += 1
    checks.wait_for_jobs()
    errors, resumed = checks.resume_failed_jobs(load)
    print(f"Faults: {dict(done)}", f"Errors, each resumed: {dict(errors)}", checks.summary(load), sep="\n")
    problems = [
        *checks.unclear_errors(errors),
        *checks.wrong_endings(load, resumed),
        *checks.wrong_results(undisturbed),
    ]
    return [*problems, *checks.damaged_uploads(load), *checks.stray_processes(cluster), *checks.stray_files(cluster)]


if __name__ == "__main__":
    sys.exit(main())
