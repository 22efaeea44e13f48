"""The Django project: the pages and the REST API."""
