"""Background jobs. The database row holds a job's state, and a Celery message only starts the job."""
