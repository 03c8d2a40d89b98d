import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from icalendar import Calendar

from models.values.errors import Conflict
from services import reservations
from services.reservations import public
from tests.fixtures.instance import both_databases
from tests.fixtures.reservations import Venue, at, attached_event


def offered(page):
    return {
        datetime.fromtimestamp(int(seconds), UTC): text
        for seconds, text in re.findall(r"/(\d{10})\?[^>]*>([^<]*)", page.text)
    }


async def test_the_page_is_off_until_an_admin_turns_it_on_and_lists_only_public_services(
    visitor, venue, user
):
    lanes, inner = venue.offer("<b>Lane</b>"), venue.offer("Staff sauna", is_public=False)
    paid, foreign = venue.offer("Massage", price="5"), Venue(user, "Other").offer()
    off, unknown = await visitor.get(f"/book/{venue.slug}"), await visitor.get("/book/nobody")
    assert (off.status_code, off.text) == (404, unknown.text)
    assert (await visitor.get(f"/book/{venue.slug}/{lanes}")).status_code == 404
    venue.publish()
    page = (await visitor.get(f"/book/{venue.slug}")).text
    assert "&lt;b&gt;Lane" in page
    assert "Staff sauna" not in page
    form = await visitor.form(f"/book/{venue.slug}/{lanes}/{at(9).timestamp():.0f}")
    for type_id, status in ((inner, 404), (foreign, 404), (10**30, 404), ("x", 404), (paid, 409)):
        assert (await visitor.book(venue, type_id, at(9), form=form)).status_code == status
    assert venue.all() == []


async def test_it_offers_the_rule_s_free_slots_on_the_visitor_s_clock_and_nothing_of_others(visitor, venue):
    room = venue.offer("Room", [1])
    venue.book(room, at(10), customer=reservations.Customer("Private Person"), notes="Private note")
    venue.publish()
    tokyo, day = ZoneInfo("Asia/Tokyo"), at(9).date()
    page = await visitor.get(f"/book/{venue.slug}/{room}?day={day}&tz=Asia/Tokyo")
    free = [slot.start for days in (1, 2) for slot in venue.slots(room, at(9, days=days).date()) if slot.free]
    local = {start: start.astimezone(tokyo) for start in free}
    assert offered(page) == {start: f"{there:%H:%M}" for start, there in local.items() if there.date() == day}
    assert at(10) not in offered(page)
    taken = await visitor.get(f"/book/{venue.slug}/{room}/{at(10).timestamp():.0f}")
    assert "no longer free" in taken.text
    assert "Private" not in page.text + taken.text
    for query in ("day=9999-12-31", "day=0001-01-01", "day=soon&tz=../x"):
        assert (await visitor.get(f"/book/{venue.slug}/{room}?{query}")).status_code == 200


async def test_it_opens_on_the_first_day_with_a_free_slot(visitor, venue):
    room = venue.offer(closed_dates=f"{at(9, days=-1).date()} to {at(9, days=19).date()}")
    venue.publish()
    assert min(offered(await visitor.get(f"/book/{venue.slug}/{room}"))) == at(8, days=20)


@both_databases
async def test_a_visitor_gets_a_calendar_file_a_mail_and_a_link_that_cancels(visitor, venue, mails):
    room = venue.offer("Room; big, bright", [1])
    venue.publish()
    form = await visitor.form(f"/book/{venue.slug}/{room}/{at(9).timestamp():.0f}")
    first, again = [
        await visitor.book(venue, room, at(9), "?tz=Asia/Tokyo", form, name="Buy <pills>") for _ in range(2)
    ]
    own = first.headers["location"]
    assert (again.headers["location"], len(venue.all())) == (own, 1)
    page = (await visitor.get(own)).text
    assert "You are booked" in page
    assert "Buy &lt;pills&gt;" in page
    (event,) = Calendar.from_ical((await visitor.get(f"{own}/event.ics")).text).events
    assert (event.start, event.end, event["SUMMARY"]) == (at(9), at(10), "Room; big, bright at City Pool")
    (mail,) = await mails()
    body = mail.get_body().get_content()
    assert (mail.recipients, attached_event(mail).start) == (["grace@example.org"], at(9))
    assert own in body
    assert f"{at(9).astimezone(ZoneInfo('Asia/Tokyo')):%H:%M}–" in body
    assert "pills" not in mail["Subject"] + body + str(attached_event(mail))

    assert (await visitor.get(f"{own}x")).status_code == 404
    assert (await visitor.http.post(f"{own}/cancel", data={"csrf_token": "x"})).status_code == 403
    await visitor.get(f"{own}/cancel")
    assert venue.free_at(room, at(9)) == 0
    await visitor.cancel(own)
    assert venue.free_at(room, at(9)) == 1
    called_off = attached_event((await mails())[-1])
    assert (called_off["STATUS"], called_off["UID"]) == ("CANCELLED", event["UID"])
    assert (await visitor.book(venue, room, at(9), form=form, name="Buy <pills>")).headers["location"] != own


async def test_a_corrected_address_gets_a_new_link_and_the_mistyped_one_loses_its_own(visitor, venue, mails):
    room = venue.offer()
    venue.publish()
    first = (await visitor.book(venue, room, at(9), email="grcae@example.org")).headers["location"]
    corrected = reservations.Customer("Grace", "grace@example.org")
    venue.do(reservations.edit_details, venue.all()[0].id, corrected, "")
    (mail,) = [each for each in await mails() if each.recipients == [corrected.email]]
    second = mail.get_body().get_content().split()[-1]
    assert [(await visitor.get(link)).status_code for link in (first, second)] == [404, 200]


async def test_a_refusal_keeps_what_was_typed_and_books_nothing(visitor, venue):
    studio = venue.offer("Studio", [3])
    venue.publish()
    form = await visitor.form(f"/book/{venue.slug}/{studio}/{at(9).timestamp():.0f}")
    for typed, status in (
        ({"email": "grace"}, 400),
        ({"name": " "}, 400),
        ({"quantity": "-1"}, 400),
        ({"quantity": "4"}, 409),
    ):
        refused = await visitor.book(venue, studio, at(9), form=form, notes="My long note", **typed)
        assert (refused.status_code, "My long note" in refused.text) == (status, True)
    assert (await visitor.book(venue, studio, at(9, 30), form=form)).status_code == 400
    venue.do(reservations.set_price, studio, "30", "eur", payment_required=False)
    assert "price has just changed" in (await visitor.book(venue, studio, at(9), form=form)).text
    assert venue.all() == []


async def test_a_booking_that_has_started_is_not_cancelled_by_its_link(visitor, venue, time_machine):
    room = venue.offer()
    venue.publish()
    own = (await visitor.book(venue, room, at(9))).headers["location"]
    form = await visitor.form(f"{own}/cancel")
    time_machine.move_to(at(9, 5).astimezone(UTC), tick=True)
    assert (await visitor.http.post(f"{own}/cancel", data=form)).status_code == 409


async def test_views_and_bookings_are_rate_limited(visitor, venue, monkeypatch):
    monkeypatch.setattr(public, "BOOKINGS_AN_HOUR", 2)
    monkeypatch.setattr(public, "VIEWS_A_MINUTE", 7)
    room = venue.offer()
    venue.publish()
    attempts = [
        await visitor.book(venue, room, at(hour), email=f"{hour}@example.org") for hour in (9, 10, 11)
    ]
    assert [each.status_code for each in attempts] == [303, 303, 429]
    assert [(await visitor.get(f"/book/{venue.slug}")).status_code for _ in range(2)] == [200, 429]


async def test_a_party_keeps_its_size_when_only_one_place_is_left(visitor, venue):
    studio = venue.offer("Studio", [4])
    venue.publish()
    form = await visitor.form(f"/book/{venue.slug}/{studio}/{at(9).timestamp():.0f}")
    venue.book(studio, at(9), quantity=3)
    refused = await visitor.book(venue, studio, at(9), form=form, quantity="4")
    assert re.search('name="quantity"[^>]* max="1" value="4"', refused.text)


async def test_a_booking_paid_on_site_states_its_places_and_total_and_can_be_marked_as_paid(
    visitor, venue, mails
):
    studio = venue.offer("Studio", [3, 3])
    venue.do(reservations.set_price, studio, "10", "eur", payment_required=False)
    venue.publish()
    own = (await visitor.book(venue, studio, at(9), quantity="4")).headers["location"]
    for text in ((await visitor.get(own)).text, (await mails())[0].get_body().get_content()):
        assert "4 places" in text
        assert "Total: €40.00, to pay on site" in text
    venue.do(reservations.mark_paid, venue.all()[0].id)
    assert "Total: €40.00, paid" in (await visitor.get(own)).text
    for nothing_due in (venue.all()[0], venue.book(venue.offer(), at(9))):
        with pytest.raises(Conflict):
            venue.do(reservations.mark_paid, nothing_due.id)
