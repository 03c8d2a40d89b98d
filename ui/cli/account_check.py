"""`kalends account check`"""

from typing import TYPE_CHECKING, Annotated

import typer

from ui.cli.common import JsonOption, UserOption, act_as, print_json, print_table
from ui.cli.root import account

if TYPE_CHECKING:
    from services.accounts.checking import Step


@account.command()
def check(
    user: UserOption,
    account_id: Annotated[
        int | None, typer.Option("--account", metavar="ID", help="Only this account.")
    ] = None,
    write_to: Annotated[
        int | None,
        typer.Option(
            metavar="CALENDAR_ID", help="Also create, change and delete test events in this calendar."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Try accounts against their servers. The report holds no names, addresses or event text."""
    import asyncio

    from services.accounts.checking import check_accounts

    reports = asyncio.run(check_accounts(act_as(user), account_id, write_to))
    if as_json:
        print_json(
            [{"account_id": r.account_id, "kind": r.kind, "ok": r.ok, "steps": r.steps} for r in reports]
        )
    else:
        rows: list[dict[str, object]] = [
            {"account": f"{report.account_id} {report.kind}", **step_row(step)}
            for report in reports
            for step in report.steps
        ]
        print_table(rows, empty="This user has no accounts yet.")
    if not all(report.ok for report in reports):
        raise typer.Exit(1)


def step_row(step: "Step") -> dict[str, object]:
    result = "ok" if step.ok else "FAILED"
    return {"step": step.name, "result": result, "ms": step.milliseconds, "detail": step.detail}
