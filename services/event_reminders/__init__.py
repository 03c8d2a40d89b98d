"""Notices for the reminders of built-in events, which no calendar app is there to raise."""
