"""The database tables, a module per feature."""
