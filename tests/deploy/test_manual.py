import typer.main

from models.system.discovery import modules_in
from models.system.settings import Settings
from tests.processes import ROOT
from ui.cli.root import cli


def commands_in(group, path="kalends"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_in(command, f"{path} {name}")
        else:
            yield f"`{path} {name}"


def test_the_manual_names_every_command_and_setting():
    modules_in("ui.cli")
    manual = (ROOT / "docs/reference/commands.md").read_text().replace("[serve]", "serve")
    settings = (f"`KALENDS_{name.upper()}`" for name in Settings.model_fields)
    assert [
        name for name in (*commands_in(typer.main.get_command(cli)), *settings) if name not in manual
    ] == []
