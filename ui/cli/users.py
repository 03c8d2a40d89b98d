"""`kalends user …`"""

from typing import Annotated

import typer

from ui.cli.common import PasswordStdin, ask_password, open_database
from ui.cli.root import user


@user.command()
def add(
    email: str,
    timezone: Annotated[
        str, typer.Option(metavar="ZONE", help="An IANA name such as Europe/Berlin.")
    ] = "UTC",
    admin: Annotated[bool, typer.Option("--admin", help="The first user is an admin anyway.")] = False,
    password_stdin: PasswordStdin = False,
) -> None:
    """Add a user."""
    from models.system.database import transaction
    from services import identity

    open_database()
    password = identity.hash_password(ask_password(password_stdin, is_new=True))
    with transaction() as db:
        is_admin = admin or not identity.has_users(db)
        added = identity.create_user(db, email, password, timezone=timezone, is_admin=is_admin)
    typer.echo(f"Added {added.email}{' as an admin' if is_admin else ''}, in the time zone {added.timezone}.")


@user.command()
def reset_password(
    email: str,
    password_stdin: PasswordStdin = False,
    remove_two_factor: Annotated[
        bool, typer.Option("--remove-two-factor", help="For a lost device.")
    ] = False,
) -> None:
    """Set a new password, and end the user's sign-ins."""
    from models.system.database import transaction
    from services import identity

    open_database()
    password = identity.hash_password(ask_password(password_stdin, is_new=True))
    with transaction() as db:
        changed = identity.reset_password(db, email, password)
        if remove_two_factor:
            identity.remove_two_factor(db, changed.id)
    typer.echo(f"Set a new password for {changed.email}.")
