"""All vision and learning. Imports neither Django nor Celery."""
