import csv
import io
from datetime import UTC, date, datetime

import pytest

from models.system.database import reading, transaction
from models.values.errors import Forbidden, Invalid
from models.values.grants import Grants
from services.access import as_granted, consent
from services.audit import AuditFilter, all_entries, browsing
from services.audit.export import as_csv
from tests.fixtures.instance import both_databases


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def found(person, **wanted):
    return [entry.id for entry in all_entries(person.actor, AuditFilter.parse(wanted))]


def new_access(person, name="Claude"):
    actor = person.actor
    with transaction() as db:
        return consent.create_access(db, actor, name, Grants()).id


@both_databases
def test_each_filter_finds_its_entries_and_no_others(user, log_call):
    claude, cursor = new_access(user), new_access(user, "Cursor")
    read = log_call("get_availability", 1, 12, access_id=claude, at=at("2026-03-28T22:59"))
    refused = log_call("create_event", 2, access_id=cursor, outcome="forbidden", at=at("2026-03-28T23:00"))
    borrowed = log_call("search_events", 21, access_name="Siri (Ben)", at=at("2026-03-29T22:00"))

    assert found(user, who=str(claude)) == [found(user, who="me")[-1], read]
    assert found(user, who="others") == [borrowed]
    assert len(found(user, who="me")) == 2
    assert found(user, tool="create_event") == found(user, outcome="forbidden") == [refused]
    assert found(user, calendar_id="2") == [refused]
    assert found(user, first_day="2026-03-29", last_day="2026-03-29") == [refused]
    assert found(user, last_day="2026-03-30", tool="", who="") == [borrowed, refused, read]
    with reading() as db:
        assert browsing.filter_choices(db, user.actor) == (
            {claude: "Claude", cursor: "Cursor"},
            ["consent.given", "create_event", "get_availability", "search_events"],
            ["forbidden", "ok"],
        )


@both_databases
def test_pages_neither_skip_nor_repeat_entries_of_one_instant(user, log_call, monkeypatch):
    monkeypatch.setattr(browsing, "EXPORT_BATCH", 2)
    logged = [log_call(at=at("2026-05-01T10:00")) for _ in range(5)]
    entries = all_entries(user.actor, AuditFilter())
    first = next(entries)
    log_call()
    assert [first.id, *(entry.id for entry in entries)] == logged[::-1]


@both_databases
def test_calls_are_counted_on_the_users_days_across_a_clock_change(user, log_call):
    for moment in ("2026-03-28T22:59", "2026-03-28T23:00", "2026-03-29T22:00"):
        log_call(at=at(moment))
    log_call(at=at("2026-03-29T21:59"), outcome="forbidden")
    log_call("sign_in", at=at("2026-03-29T12:00"), in_person=True)
    days = [date(2026, 3, day) for day in (28, 29, 30, 31)]
    with reading() as db:
        counts = browsing.calls_per_day(db, user.actor, AuditFilter(), days)
    assert [(count.calls, count.failed) for count in counts] == [(1, 0), (2, 1), (1, 0), (0, 0)]


def test_the_log_is_closed_to_other_users_and_to_assistants(user, make_user, log_call):
    claude = new_access(user)
    log_call(access_id=claude)
    ben = make_user("Ben")
    assert found(ben) == found(ben, who=claude) == []
    with pytest.raises(Forbidden):
        list(all_entries(as_granted(user.actor, Grants()), AuditFilter()))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"first_day": "soon"}, "first day"),
        ({"last_day": "0002-01-01"}, "last day"),
        ({"who": "99999999999"}, "who"),
        ({"tool": "a\0b"}, "tool"),
        ({"first_day": "2026-05-02", "last_day": "2026-05-01"}, "before the first"),
    ],
)
def test_a_bad_filter_is_refused_by_name(given, cause):
    with pytest.raises(Invalid, match=cause):
        AuditFilter.parse(given)


def test_no_exported_cell_starts_a_formula_whether_split_at_commas_or_semicolons(user, log_call):
    names = ["=1+1", " +1", "-1", "@SUM(A1)", "x;=1+1", 'x;"=1', 'Zoë, "the" first']
    for name in names:
        log_call("get_availability", 7, access_name=name, at=at("2026-05-01T10:00"))
    text = "".join(as_csv(user.actor, AuditFilter()))

    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    assert [row["assistant"].replace("'", "") for row in rows] == names[::-1]
    assert (rows[0]["time"], rows[0]["calendars"]) == ("2026-05-01T12:00:00+02:00", "Removed calendar 7")
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip(' "').startswith(("=", "+", "-", "@"))]
