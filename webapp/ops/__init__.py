"""Looking after a site: backups, its health, its metrics, and the pages of jobs and workers."""
