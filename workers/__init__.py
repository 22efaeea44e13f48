"""The Celery worker, the job lifecycle, and one module for each kind of job."""
