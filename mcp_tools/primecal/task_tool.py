"""Declaring a tool that names or lists tasks."""

from functools import partial

from mcp_tools.registry import tool
from services.events import with_task_origins

task_tool = partial(tool, prepare=with_task_origins)
"""A task that a rule made shows only once its event has been read, which a transaction cannot wait for."""
