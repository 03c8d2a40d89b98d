"""Running a command, and telling its user why it failed."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from models.system.discovery import modules_in
from models.values.errors import KalendsError
from ui.cli.root import cli

if TYPE_CHECKING:
    from fastapi import FastAPI


def run(build_app: Callable[[], "FastAPI"]) -> None:
    modules_in("ui.cli")
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("--") and arguments[0] != "--help"):
        arguments = ["serve", *arguments]
    try:
        cli(arguments, prog_name="kalends", obj=build_app)
    except (KalendsError, OSError) as error:
        sys.exit(f"Error: {error.message if isinstance(error, KalendsError) else error}")
