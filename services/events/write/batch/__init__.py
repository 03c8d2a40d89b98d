"""Many changes in one call."""
