"""The record of runs, and who may see it."""
