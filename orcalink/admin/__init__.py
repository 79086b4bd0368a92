"""Looking after an installation: backups, and starting at login."""
