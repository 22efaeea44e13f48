"""One module for each kind of job, named as in `webapp.jobs.models.Kind`.

Each defines `run(job, progress)`, which reads `job.params`, keeps checkpoints in `job.work_folder`, writes results to
`job.out_folder`, and returns the job's `result`. One that must also add rows returns a function that adds them and
returns the result: it is called in the transaction that publishes the job.

Both folders are on this machine, wherever the site's files lie. Any other stored file comes by `storage.fetch`.
"""
