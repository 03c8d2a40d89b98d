"""What a process runs on: settings, the database, secrets, logs and metrics."""
