"""Telling a database that is away or busy from a statement that is wrong."""

import sqlite3

from sqlalchemy import exc

DatabaseFailure = exc.SQLAlchemyError

# PostgreSQL's classes for a lost connection, a deadlock, exhausted resources and a shutdown.
_PASSING_STATES = ("08", "40", "53", "57")


def is_outage(error: BaseException) -> bool:
    """Whether the error means that the database is down or busy, so that a retry may succeed."""
    if not isinstance(error, exc.DBAPIError):
        return isinstance(error, exc.TimeoutError)
    if isinstance(error.orig, sqlite3.Error):
        return getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    # A connection that was never made has no state.
    state: str | None = getattr(error.orig, "sqlstate", None)
    return isinstance(error, exc.OperationalError) and (state is None or state.startswith(_PASSING_STATES))
