"""Changing events: plan, hold for approval or apply, and undo."""
