"""Site operations: backups, health checks, metrics and the disk reserve."""
