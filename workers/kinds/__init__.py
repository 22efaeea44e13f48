"""One module for each kind of job, named as in `webapp.jobs.models.Kind`.

Each defines `run(job, progress)`, which reads `job.params`, keeps checkpoints in `job.work_folder`, writes results to
`job.out_folder`, and returns the job's `result`. A kind that also adds database rows instead returns a function that
adds them and returns the result. That function is called in the transaction that publishes the job.

Both folders are local, even when the site's files are on S3. Use `storage.fetch` for any other stored file.
"""
