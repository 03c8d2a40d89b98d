"""`kalends stripe check`"""

from typing import Annotated

import typer

from ui.cli.account_check import step_row
from ui.cli.common import JsonOption, open_database, print_json, print_table
from ui.cli.root import stripe


@stripe.command()
def check(
    account_id: Annotated[
        str | None,
        typer.Option("--account", metavar="ACCT_ID", help="Also pay and refund in this connected account."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Try this server's Stripe settings in test mode. A live key is refused."""
    import asyncio

    from services.billing.checking import check_stripe

    open_database()
    report = asyncio.run(check_stripe(account_id))
    if as_json:
        print_json({"ok": report.ok, "steps": report.steps})
    else:
        print_table([step_row(step) for step in report.steps], empty="")
        if not account_id:
            typer.echo("Payments were not tried. Name a connected test account with --account.")
    if not report.ok:
        raise typer.Exit(1)
