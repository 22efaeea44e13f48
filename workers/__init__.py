"""The Celery app, the one job lifecycle, and one module for each kind of job."""
