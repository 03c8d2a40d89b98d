import pytest
from sqlmodel import col, delete

from models.system.database import transaction
from models.tables.reservations import Reservation
from models.tables.users import User
from models.values.errors import Conflict, Forbidden, NotFound
from services import billing, organisations, reservations
from tests.fixtures.instance import both_databases
from tests.fixtures.reservations import Venue, at


def as_user(person, work, *args):
    actor = person.actor
    with transaction() as db:
        return work(db, actor, *args)


def invite(venue, email, role, **who):
    return venue.do(organisations.invite, email, role, **who).partition("=")[2]


def test_an_invitation_works_once_and_for_its_address_alone(venue, make_user):
    bob, eve = make_user("Bob"), make_user("Eve")
    token = invite(venue, " Bob@Example.org ", "editor")
    assert as_user(bob, organisations.organisation_choices) == {}
    with pytest.raises(NotFound):
        as_user(eve, organisations.accept_invite, token)
    as_user(bob, organisations.accept_invite, token)
    lanes = venue.offer()
    assert as_user(bob, organisations.resource_type_choices) == {lanes: "Pool lane (City Pool)"}
    venue.do(organisations.remove_member, bob.id)
    with pytest.raises(NotFound):
        as_user(bob, organisations.accept_invite, token)


def test_an_admin_who_steps_down_takes_their_invitations_along_and_the_last_one_stays(venue, make_user):
    bob, eve = venue.add(make_user("Bob"), "admin"), make_user("Eve")
    token = invite(venue, eve.email, "admin", by=bob)
    venue.do(organisations.set_role, bob.id, "member")
    with pytest.raises(NotFound):
        as_user(eve, organisations.accept_invite, token)
    with pytest.raises(Conflict, match="needs an admin"):
        venue.do(organisations.remove_member, venue.admin.id)


def test_an_editor_has_no_say_in_members_prices_publishing_or_refunds(venue, make_user):
    editor, paid = venue.add(make_user("Ed"), "editor"), venue.offer(price="10")
    booked = venue.book(paid, at(9), by=editor)
    venue.do(reservations.mark_paid, booked.id, by=editor)
    for step, *arguments in (
        (organisations.list_members,),
        (organisations.invite, "x@example.org", "viewer"),
        (organisations.set_role, editor.id, "admin"),
        (organisations.remove_member, venue.admin.id),
        (organisations.set_public_booking, True),
        (organisations.delete_organisation,),
        (billing.disconnect,),
        (billing.refund, booked.id),
    ):
        with pytest.raises(Forbidden):
            venue.do(step, *arguments, by=editor)
    with pytest.raises(Forbidden):
        venue.do(reservations.set_price, paid, "0", "eur", payment_required=False, by=editor)
    venue.do(billing.refund, booked.id)
    assert venue.states() == [("confirmed", "refunded")]


def delete_user(person):
    with transaction() as db:
        organisations.forget_user(db, db.get(User, person.id))
        db.exec(delete(User).where(col(User.id) == person.id))


@both_databases
def test_a_deleted_user_s_own_data_goes_and_their_customers_stay_with_the_organisation(user, make_user):
    bob = make_user("Bob")
    venue, alone = Venue(bob), Venue(bob, "Bob's garage")
    lanes, grace = venue.offer(), reservations.Customer("Grace")
    venue.add(make_user("Mia"), "member")
    venue.book(lanes, at(9), notes="Bad knee")
    kept = venue.book(lanes, at(10), customer=grace)
    owed = alone.book(alone.offer(), at(9), customer=grace)
    with pytest.raises(Conflict, match="has an admin"):
        venue.do(organisations.take_over, by=user)
    with pytest.raises(Conflict, match="garage still has upcoming"):
        delete_user(bob)
    alone.do(reservations.cancel, owed.id)
    delete_user(bob)
    assert [each.id for each in as_user(user, organisations.without_admin)] == [venue.id]
    venue.admin = user
    venue.do(organisations.take_over)
    assert [(each.status, each.customer, each.notes) for each in venue.all()] == [
        ("cancelled", ("", "", ""), ""),
        ("confirmed", grace, ""),
    ]
    with pytest.raises(Conflict, match="upcoming"):
        venue.do(organisations.delete_organisation)
    venue.do(reservations.cancel, kept.id)
    venue.do(organisations.delete_organisation)
    assert as_user(user, organisations.list_rights) == []


def test_addresses_are_made_from_names_and_never_shared(user):
    first, second, third = (
        Venue(user, "Zoë’s Straßenbad"),
        Venue(user, "Zoes Strassenbad"),
        Venue(user, "温泉"),
    )
    assert (first.slug, third.slug) == ("zoes-strassenbad", "booking")
    assert second.slug.startswith("zoes-strassenbad-")
    with pytest.raises(Conflict):
        second.do(
            organisations.update_organisation, name="Bad", slug="/book/Zoes Strassenbad/", timezone="UTC"
        )


def test_deleting_an_account_does_not_cancel_a_booking_whose_money_is_still_held(venue, make_user):
    editor = venue.add(make_user("Ed"), "editor")
    booked = venue.book(venue.offer(price="10"), at(9), by=editor)
    with transaction() as db:
        db.get(Reservation, booked.id).payment_status = "partially_refunded"
    delete_user(editor)
    assert venue.states() == [("confirmed", "partially_refunded")]
