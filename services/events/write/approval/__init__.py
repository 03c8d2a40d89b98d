"""Holding a write for the user, and carrying out their answer."""
