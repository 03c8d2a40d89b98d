import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import icalendar
import pytest
import recurring_ical_events

from models.values.errors import Invalid
from models.values.events import EventChange, EventDraft, Scope, instant
from providers.ical import build, editing, write_file
from providers.ical.lines import unfold
from providers.ical.rules import move_series, split_rule, validate_rule
from tests.providers.ical.samples import (
    BERLIN,
    ME,
    OWNER,
    YEAR,
    agenda,
    at,
    berlin,
    calendar,
    event,
    fixed_zone,
    read,
    starts,
)

FIRST, SECOND, THIRD, FOURTH = (f"202703{day:02}T080000Z" for day in (1, 8, 15, 22))
TIMES = (berlin("DTSTART", "0301T0900"), berlin("DTEND", "0301T1000"))
EXTRAS = (
    "CLASS:CONFIDENTIAL",
    "COLOR:tomato",
    'X-APP-STATE;X-KIND="a;b":1\\,2',
    f"ORGANIZER:mailto:{ME}",
    "ATTENDEE;PARTSTAT=ACCEPTED;CN=Ada;SCHEDULE-STATUS=1.2:mailto:ada@example.org",
    "BEGIN:VALARM\nACTION:AUDIO\nTRIGGER:-PT5M\nEND:VALARM",
)


def override(day, start, end, title):
    times = berlin("DTSTART", start), berlin("DTEND", end)
    return event(berlin("RECURRENCE-ID", f"{day}T0900"), *times, f"SUMMARY:{title}")


def weekly(*lines, rule="FREQ=WEEKLY;COUNT=4", overrides=()):
    return calendar(event(*TIMES, "SUMMARY:Team", f"RRULE:{rule}", *lines), *overrides)


def with_exceptions(*lines, rule="FREQ=WEEKLY;COUNT=4"):
    own = (
        override("0315", "0316T1400", "0316T1500", "Own"),
        override("0322", "0322T0900", "0322T1000", "Team"),
    )
    return weekly(berlin("EXDATE", "0308T0900"), *lines, rule=rule, overrides=own)


def edit(text, recurrence_id=None, scope=Scope.SERIES, **change):
    return editing.edit(
        text, recurrence_id, EventChange(**change), scope, owner=OWNER, organizer=ME, new_uid="new"
    )


def created(**fields):
    draft = EventDraft(**{"title": "Team", "start": at("03-01 09:00"), "end": at("03-01 10:00"), **fields})
    return build(draft, "one", OWNER, ME)


def difference(before, after):
    old, new = (
        {line for line in unfold(text).split("\n") if not line.startswith(("DTSTAMP", "SEQUENCE"))}
        for text in (before, after)
    )
    return old - new, new - old


@pytest.mark.parametrize("zone", [None, "America/Los_Angeles", "UTC"])
def test_a_created_event_keeps_its_instant_and_never_floats(zone):
    start = datetime.fromisoformat("2027-06-10T10:00:00-04:00")
    stored = icalendar.Calendar.from_ical(
        created(start=start, end=start + timedelta(hours=1), time_zone=zone)
    )
    assert stored.events[0].start == at("06-10 14:00", UTC)
    assert str(stored.events[0].start.tzinfo) == (zone or "Europe/Berlin")
    assert stored.get_missing_tzids() <= {"UTC"}


def test_an_event_in_the_repeated_hour_keeps_its_instants():
    start, end = at("10-31 00:30", UTC), at("10-31 01:30", UTC)
    [found] = read(created(start=start, end=end)).occurrences
    assert (found.start, found.end) == (start, end)


def test_a_series_given_with_an_offset_keeps_its_wall_time_over_the_clock_change():
    start = datetime.fromisoformat("2027-03-22T09:00:00+01:00")
    text = created(start=start, end=start, rule="rrule:freq=weekly;until=20270405")
    assert starts(text) == ["03-22 09:00", "03-29 09:00", "04-05 09:00"]


def test_an_all_day_event_is_stored_as_dates_and_renaming_keeps_its_length():
    text = created(start=date(2027, 9, 3), end=date(2027, 9, 4))
    text = edit(edit(text, title="Once").text, title="Twice").text
    assert "DTSTART;VALUE=DATE:20270903" in text
    assert agenda(text) == ["09-03-09-04 Twice"]


@pytest.mark.parametrize("end", [at("03-01 08:00"), date(2027, 3, 2)])
def test_an_end_that_does_not_fit_the_start_is_refused(end):
    with pytest.raises(Invalid):
        created(end=end)


@pytest.mark.parametrize(
    "words",
    ["a;b,c\\n C:\\New", "x\nEND:VEVENT\nBEGIN:VEVENT\nUID:two", "é😀" * 90, "<b>bold</b> &amp;", "a\u2028b"],
)
def test_text_stays_text(words):
    text = created(title=words, location=words, description=words, tags=(words, "b"), copy_marker=words)
    [found] = read(text).occurrences
    assert {found.title, found.location, found.description, found.tags[0], found.copy_marker} == {words}
    assert max(len(line) for line in text.encode().split(b"\r\n")) <= 75
    assert len(icalendar.Calendar.from_ical(text).events) == 1


def test_a_guest_cannot_smuggle_in_a_line():
    with pytest.raises(Invalid, match="not an email address"):
        created(attendees=("a@example.org\nSTATUS:CANCELLED",))


def test_renaming_a_series_changes_only_the_titles_that_were_its_own():
    before = with_exceptions(*EXTRAS)
    after = edit(before, FIRST, title="Crew").text
    assert difference(before, after) == ({"SUMMARY:Team"}, {"SUMMARY:Crew"})
    assert [found.title for found in read(after).occurrences] == ["Crew", "Own", "Crew"]
    assert "SEQUENCE:1" in after


def test_adding_and_removing_guests_keeps_the_others_answers():
    before = calendar(event(*TIMES, *EXTRAS, "ATTENDEE:mailto:Cy@example.org"))
    after = edit(
        before, add_attendees=("ADA@example.org", "bo@example.org"), remove_attendees=("cy@example.org",)
    )
    people = [(one.email, one.response) for one in read(after.text).occurrences[0].attendees]
    assert people == [("ada@example.org", "accepted"), ("bo@example.org", "needs_action")]


def test_cleared_fields_are_gone():
    text = created(location="Room", description="Notes", color="red", tags=("a",), reminder_minutes=5)
    cleared = edit(text, clear=frozenset({"location", "description", "color", "tags", "reminder_minutes"}))
    assert difference(created(), cleared.text) == (set(), set())


def test_appending_leaves_formatted_descriptions_as_they_are():
    html = calendar(event(*TIMES, "DESCRIPTION:<b>Agenda</b>"))
    assert "<b>Agenda</b><p>1 &lt\\; 2</p>" in edit(html, append_description="1 < 2").text
    both = calendar(
        event(*TIMES, "DESCRIPTION:Agenda", "X-ALT-DESC;FMTTYPE=text/html:<body><b>Agenda</b></body>")
    )
    assert difference(both, edit(both, append_description="More").text)[1] == {
        "DESCRIPTION:Agenda\\n\\nMore",
        "X-ALT-DESC;FMTTYPE=text/html:<body><b>Agenda</b><p>More</p></body>",
    }
    assert "X-ALT-DESC" not in edit(both, description="New").text


@pytest.mark.parametrize("rule", ["FREQ=WEEKLY;COUNT=4", "FREQ=WEEKLY;BYDAY=MO;UNTIL=20270322T080000Z"])
def test_moving_a_series_takes_its_exceptions_along(rule):
    before = with_exceptions(berlin("RDATE", "0401T0900"), rule=rule)
    moved = edit(before, FOURTH, start=at("03-23 11:00"), end=at("03-23 11:30"))
    assert agenda(moved.text) == [
        "03-02 11:00-11:30 Team",
        "03-16 14:00-15:00 Own",
        "03-23 11:00-11:30 Team",
        "04-02 11:00-11:30 Team",
    ]
    assert moved.recurrence_id == "20270323T100000Z"


def test_a_series_moved_by_a_moved_occurrence_moves_by_the_same_amount():
    moved = edit(with_exceptions(), THIRD, start=at("03-16 15:00"), end=at("03-16 16:00"))
    assert starts(moved.text) == ["03-01 10:00", "03-16 15:00", "03-22 10:00"]


def test_an_exclusion_in_the_hour_that_the_clock_skips_moves_with_its_series():
    text = calendar(event(berlin("DTSTART", "0327T0230"), "RRULE:FREQ=DAILY;COUNT=3"))
    text = editing.delete(text, "20270328T013000Z", Scope.OCCURRENCE, OWNER)
    assert starts(edit(text, start=at("03-27 05:00"), end=at("03-27 05:00")).text) == [
        "03-27 05:00",
        "03-29 05:00",
    ]


def test_a_series_can_become_all_day_and_timed_again():
    all_day = edit(with_exceptions(), FIRST, start=date(2027, 3, 1), end=date(2027, 3, 2))
    assert starts(all_day.text) == ["03-01", "03-16 14:00", "03-22"]
    timed = edit(all_day.text, all_day.recurrence_id, start=at("03-01 09:00"), end=at("03-01 10:00"))
    assert agenda(timed.text) == agenda(with_exceptions())


def test_a_series_given_another_zone_follows_that_zones_clock():
    text = edit(weekly(berlin("EXDATE", "0308T0900")), FIRST, time_zone="America/New_York").text
    assert starts(text) == ["03-01 09:00", "03-15 08:00", "03-22 08:00"]
    assert "TZID:America/New_York" in text


@pytest.mark.parametrize(
    ("rule", "days", "expected"),
    [
        ("FREQ=WEEKLY;BYDAY=MO,FR", 1, "FREQ=WEEKLY;BYDAY=TU,SA"),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,SU", 1, "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,MO;WKST=TU"),
        ("FREQ=MONTHLY;BYMONTHDAY=1", 9, "FREQ=MONTHLY;BYMONTHDAY=10"),
        ("FREQ=MONTHLY;BYDAY=1MO", 1, "FREQ=MONTHLY;BYDAY=1TU"),
        ("FREQ=MONTHLY;BYDAY=1MO", 7, "FREQ=MONTHLY;BYDAY=2MO"),
        ("FREQ=MONTHLY;BYDAY=MO;BYSETPOS=1", 8, "FREQ=MONTHLY;BYDAY=TU;BYSETPOS=2"),
        ("FREQ=YEARLY;BYMONTH=3;BYMONTHDAY=1", 31, "FREQ=YEARLY;BYMONTH=4;BYMONTHDAY=1"),
        ("FREQ=YEARLY", -2, "FREQ=YEARLY"),
        ("FREQ=MONTHLY", -2, "FREQ=MONTHLY"),
        ("FREQ=MONTHLY", 30, None),
        ("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=1", 1, None),
        ("FREQ=WEEKLY;BYMONTH=3,4", 4, None),
    ],
)
def test_a_change_of_day_rewrites_the_rule_or_is_refused(rule, days, expected):
    start = at("03-01 09:00")
    if expected:
        assert move_series(rule, start, start, start + timedelta(days)).rule == expected
    else:
        with pytest.raises(Invalid, match="new recurrence rule"):
            move_series(rule, start, start, start + timedelta(days))


def test_exceptions_stay_with_their_month_when_a_monthly_series_changes_its_weekday():
    before = weekly(berlin("EXDATE", "0607T0900"), rule="FREQ=MONTHLY;BYDAY=1MO;UNTIL=20270705T070000Z")
    moved = edit(before, "20270405T070000Z", start=at("04-01 09:00"), end=at("04-01 10:00"))
    assert starts(moved.text) == ["03-04 09:00", "04-01 09:00", "05-06 09:00", "07-01 09:00"]
    assert moved.recurrence_id == "20270401T070000Z"


def test_editing_one_occurrence_leaves_the_others_and_copies_what_the_series_has():
    edited = edit(weekly(*EXTRAS), SECOND, Scope.OCCURRENCE, start=at("03-09 12:00"), end=at("03-09 13:00"))
    again = edit(edited.text, SECOND, Scope.OCCURRENCE, title="Own").text
    assert agenda(again)[:3] == ["03-01 09:00-10:00 Team", "03-09 12:00-13:00 Own", "03-15 09:00-10:00 Team"]
    assert [unfold(again).count(line) for line in EXTRAS] == [2] * len(EXTRAS)


@pytest.mark.parametrize("rule", ["FREQ=WEEKLY;COUNT=4", "FREQ=WEEKLY;UNTIL=20270322"])
def test_changing_the_following_occurrences_splits_the_series(rule):
    split = edit(with_exceptions(rule=rule), THIRD, Scope.FOLLOWING, title="Crew")
    assert agenda(split.text) == ["03-01 09:00-10:00 Team"]
    assert agenda(split.continuation) == ["03-16 14:00-15:00 Own", "03-22 09:00-10:00 Crew"]
    assert {found.ref for found in read(split.continuation).occurrences} == {"new"}


def test_following_is_refused_where_guests_have_answered_unless_it_is_the_whole_series():
    with pytest.raises(Invalid, match="answers"):
        edit(weekly(*EXTRAS), SECOND, Scope.FOLLOWING, title="Crew")
    assert edit(weekly(*EXTRAS), FIRST, Scope.FOLLOWING, title="Crew").continuation is None


def test_a_shorter_rule_takes_the_overrides_beyond_its_end_with_it():
    assert starts(edit(with_exceptions(), FIRST, rule="FREQ=WEEKLY;COUNT=3").text) == [
        "03-01 09:00",
        "03-16 14:00",
    ]


def test_a_rule_for_other_days_starts_the_series_on_the_first_of_them():
    edited = edit(weekly(), SECOND, rule="FREQ=WEEKLY;BYDAY=TU,TH;COUNT=2")
    assert agenda(edited.text) == ["03-02 09:00-10:00 Team", "03-04 09:00-10:00 Team"]
    with pytest.raises(Invalid, match="no occurrence at the new start"):
        edit(weekly(), FIRST, rule="FREQ=WEEKLY;BYDAY=TU", start=at("03-03 09:00"), end=at("03-03 10:00"))


def test_clearing_the_rule_keeps_the_addressed_occurrence():
    edited = edit(with_exceptions("CLASS:PRIVATE"), THIRD, clear=frozenset({"rule"}))
    assert read(edited.text).occurrences[0].private
    assert (agenda(edited.text), edited.recurrence_id) == (["03-16 14:00-15:00 Own"], None)


def test_an_event_in_utc_that_begins_to_repeat_keeps_the_owners_wall_time():
    text = edit(calendar(event("DTSTART:20270322T080000Z")), rule="FREQ=WEEKLY;COUNT=2").text
    assert starts(text) == ["03-22 09:00", "03-29 09:00"]


def test_deleting_removes_only_what_the_scope_names():
    def left(recurrence_id, scope, text=None):
        text = editing.delete(text or weekly(), recurrence_id, scope, OWNER)
        return text and [start[:5] for start in starts(text)]

    assert left(SECOND, Scope.OCCURRENCE) == ["03-01", "03-15", "03-22"]
    assert left(THIRD, Scope.OCCURRENCE, with_exceptions()) == ["03-01", "03-22"]
    assert left(THIRD, Scope.FOLLOWING, with_exceptions(berlin("RDATE", "0401T0900"))) == ["03-01"]
    assert left(FIRST, Scope.FOLLOWING) is None
    assert left(SECOND, Scope.SERIES) is None
    assert left(FIRST, Scope.OCCURRENCE, weekly(rule="FREQ=DAILY;COUNT=1")) is None


def test_a_reply_changes_only_our_own_status():
    mine = f"ATTENDEE;CN=Me;RSVP=TRUE;PARTSTAT=NEEDS-ACTION:mailto:{ME}"
    before = weekly("ORGANIZER:mailto:boss@example.org", EXTRAS[4], mine)
    after = editing.respond(before, SECOND, "declined", Scope.SERIES, OWNER).text
    assert difference(before, after) == ({mine}, {mine.replace("NEEDS-ACTION", "DECLINED")})
    once = editing.respond(before, SECOND, "accepted", Scope.OCCURRENCE, OWNER).text
    assert [found.my_response for found in read(once).occurrences][:3] == [
        "needs_action",
        "accepted",
        "needs_action",
    ]
    assert "SEQUENCE" not in after + once


def test_someone_who_is_no_guest_cannot_reply():
    with pytest.raises(Invalid, match="not a guest"):
        editing.respond(weekly("ORGANIZER:mailto:boss@example.org"), FIRST, "accepted", Scope.SERIES, OWNER)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("every week", "FREQ"),
        ("FREQ=WEEKLY;BYDAY=Monday", "weekdays"),
        ("FREQ=WEEKLY;BYDAY=TU", "Monday"),
        ("FREQ=WEEKLY;COUNT=0", "at least 1"),
        ("FREQ=WEEKLY;COUNT=2;UNTIL=20280101", "not with both"),
        ("FREQ=WEEKLY;UNTIL=20260101", "before"),
        ("FREQ=WEEKLY;UNTIL=soon", "UNTIL"),
        ("FREQ=WEEKLY;EVERY=2", "EVERY"),
        ("FREQ=WEEKLY;COUNT=2;COUNT=3", "once"),
        ("FREQ=WEEKLY;COUNT=2\nSTATUS:CANCELLED", "COUNT"),
        ("FREQ=SECONDLY", "hourly"),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", "never"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(rule, words):
    with pytest.raises(Invalid, match=words):
        validate_rule(rule, at("03-01 09:00"))


def test_a_rule_is_stored_in_its_standard_form():
    typed = " rrule:byday=mo, we; freq=weekly; until=2027-03-31;"
    assert validate_rule(typed, at("03-01 09:00")) == "FREQ=WEEKLY;BYDAY=MO,WE;UNTIL=20270331T215959Z"
    assert split_rule("FREQ=DAILY", date(2027, 3, 1), date(2027, 3, 5)) == (
        "FREQ=DAILY;UNTIL=20270304",
        "FREQ=DAILY",
    )


def test_a_written_file_keeps_apart_two_zones_of_one_name():
    start = "DTSTART;TZID=Customized Time Zone:20270301T090000"
    objects = [calendar(fixed_zone(offset), event(start, uid=offset)) for offset in ("+0100", "-0500")]
    data = write_file("Work, mostly", [*objects, created(), created().replace("UID:one", "UID:two")])
    assert starts(data) == ["03-01 09:00"] * 3 + ["03-01 15:00"]
    assert data.count(b"TZID:Europe/Berlin") == 1


def test_another_library_reads_the_same_occurrences_after_any_run_of_edits():
    chance, zone = random.Random(3), ZoneInfo("America/New_York")
    rules = [
        "FREQ=WEEKLY;BYDAY=MO,TH;COUNT=12",
        "FREQ=DAILY;INTERVAL=5;UNTIL=20270501",
        "FREQ=MONTHLY;COUNT=7",
    ]
    for _ in range(30):
        first = at("03-08 10:00", zone)
        texts = [
            created(
                start=first, end=first + timedelta(hours=1), rule=chance.choice(rules), time_zone=zone.key
            )
        ]
        for _ in range(4):
            before = read(texts[-1]).occurrences
            target, scope = chance.choice(before), chance.choice(list(Scope))
            if len(before) > 1 and chance.random() < 0.3:
                texts[-1] = editing.delete(texts[-1], target.recurrence_id, Scope.OCCURRENCE, OWNER)
                assert len(read(texts[-1]).occurrences) == len(before) - 1
                continue
            start = target.start + timedelta(days=chance.randint(-1, 1), hours=chance.randint(-1, 1))
            edited = edit(
                texts.pop(), target.recurrence_id, scope, start=start, end=start + timedelta(hours=2)
            )
            parts = list(filter(None, (edited.text, edited.continuation)))
            texts += parts
            assert sum(len(read(part).occurrences) for part in parts) == len(before)
            assert (edited.recurrence_id, start) in [
                (one.recurrence_id, one.start) for one in read(texts[-1]).occurrences
            ]
        for text in texts:
            theirs = recurring_ical_events.of(icalendar.Calendar.from_ical(text)).between(*YEAR)
            ours = [(one.start, one.end) for one in read(text).occurrences]
            assert sorted((instant(one.start, BERLIN), one.end) for one in theirs) == sorted(ours)
