"""One person's data in every feature, at any size."""

import random
from dataclasses import astuple, dataclass, field
from datetime import datetime, time, timedelta
from itertools import cycle, islice, pairwise

from sqlalchemy import insert
from sqlmodel import SQLModel

from app import build_worker
from bench.audit import fill_log
from bench.harness import actor_of, add_key, add_user
from bench.speed.data import FIRST_DAY, HOME, as_file, generate
from models.system.database import Db, add, table_of, transaction
from models.tables.automation import RuleRun
from models.tables.groups import GroupMember
from models.tables.organisations import OrganisationMember
from models.tables.reservations import Payment, PaymentEvent, Reservation, ReservedResource
from models.tables.routines import RoutineRun
from models.tables.tasks import PRIORITIES, ChecklistItem, Task, TaskDependency, TaskLabel
from models.tables.users import User
from models.values.actor import Actor
from models.values.clock import now
from models.values.events import EventDraft
from models.values.grants import Level
from services import feedback, feeds, groups, identity, organisations, reservations, syncs
from services.access import authenticate
from services.access.actions import FAMILIES
from services.accounts import builtin
from services.automation import save_rule
from services.automation.rules.recipes import RECIPES
from services.events.write import operations
from services.events.write.apply import Applied
from services.notices import raise_notice
from services.tasks import TaskFields, household, labels, routines
from services.tasks.fields import apply
from services.tasks.routines.plans import SYSTEM_PLANS

EMAIL = "bench@example.org"
_WORDS = ("call", "buy", "write", "fix", "plan", "book", "clean", "pay", "garden", "report", "invoice", "car")


@dataclass(frozen=True)
class Size:
    """The defaults are the usual size."""

    calendars: int = 4
    events: int = 2000
    users: int = 10
    assistants: int = 3
    log_rows: int = 10_000
    groups: int = 2
    members: int = 4
    tasks: int = 500
    labels: int = 10
    routines: int = 4
    routine_runs: int = 400
    items: int = 40
    rules: int = 5
    rule_runs: int = 500
    syncs: int = 2
    organisations: int = 1
    services: int = 3
    reservations: int = 1000

    def times(self, factor: float, at_least: int = 2) -> "Size":
        return Size(*(max(at_least, round(count * factor)) for count in astuple(self)))


@dataclass
class World:
    """What the recipes refer to. The first of each list is the one that they use."""

    size: Size
    chance: random.Random
    user_id: int
    key: str = ""
    supervised_key: str = ""
    logged_access: int = 0
    feed_address: str = ""
    slug: str = ""
    others: list[int] = field(default_factory=list)
    calendars: list[int] = field(default_factory=list)
    groups: list[int] = field(default_factory=list)
    routines: list[int] = field(default_factory=list)
    rules: list[int] = field(default_factory=list)
    organisations: list[int] = field(default_factory=list)
    services: list[int] = field(default_factory=list)

    @property
    def actor(self) -> Actor:
        return actor_of(self.user_id)

    def words(self, count: int = 3) -> str:
        return " ".join(self.chance.choices(_WORDS, k=count))


async def fill(size: Size, seed: int) -> World:
    """Fills the open instance, and lets its background work finish."""
    world = World(size, random.Random(seed), add_user(EMAIL))
    for number in range(size.calendars):
        events = as_file(generate(f"{seed}-{number}", size.events // size.calendars))
        world.calendars.append((await builtin.import_file(world.actor, events, f"Calendar {number}"))[0])
    for feature in (_people, _groups, _tasks, _home_life, _rules, _syncs, _organisations, _reservations):
        actor = world.actor
        with transaction() as db:
            feature(db, actor, world)
    await _assistants(world)
    world.logged_access = fill_log(world.user_id, size.log_rows).id
    for failure in await build_worker().run_due():
        raise failure
    return world


def _insert(db: Db, rows: list[SQLModel]) -> None:
    values = [row.model_dump(exclude={"space"}) for row in rows]
    db.connection().execute(insert(table_of(type(rows[0]))), values)


def _people(db: Db, actor: Actor, world: World) -> None:
    db.get_one(User, actor.user.id).is_admin = True
    for number in range(world.size.users):
        other = User(email=f"user{number}@example.org", name=f"User {number}", password_hash="")
        world.others.append(add(db, other).id)
        identity.invitation_link(db, actor.user.id, f"invited{number}@example.org")
        identity.start_sign_in(db, actor.user.id, identity.Browser("127.0.0.1"))
        feedback.send_feedback(db, actor, world.words(20), "other", contact_ok=True)
        raise_notice(db, actor.user.id, world.words())


def _groups(db: Db, actor: Actor, world: World) -> None:
    for number in range(world.size.groups):
        world.groups.append(group := groups.create_group(db, actor, f"Group {number}").id)
        members = world.others[: world.size.members]
        db.add_all(GroupMember(group_id=group, user_id=each, role="member") for each in members)
        shared = world.calendars[1:] if number == 0 else world.calendars[-1:]
        groups.attach_calendars(db, actor, group, shared, "read")
        for guest in range(world.size.members if number == 0 else 1):
            groups.invite(db, actor, group, f"guest{guest}@example.org")


def _tasks(db: Db, actor: Actor, world: World) -> None:
    """Two in three are done. Each feature that a list shows is among the open ones at every size."""
    label_ids = [labels.create_label(db, actor, f"Label {n}").id for n in range(world.size.labels)]
    ids, today = range(1, world.size.tasks + 1), now().astimezone(HOME).date()
    rows: list[SQLModel] = []
    for number in ids:
        is_done = number > 2 and number % 3 > 0
        days = (
            0 if number <= 2 else world.chance.randint(-365, 0) if is_done else world.chance.randint(-7, 90)
        )
        group_id = None if number % 2 else world.chance.choice(world.groups)
        task = Task(id=number, user_id=actor.user.id, group_id=group_id, title="")
        fields = TaskFields(
            title=world.words(),
            body=world.words(12),
            status="done" if is_done else "todo",
            priority=world.chance.choice(PRIORITIES),
            due=today + timedelta(days) if number % 5 else None,
        )
        apply(task, fields, HOME)
        rows.append(task)
    _insert(db, rows)
    _insert(db, [TaskLabel(task_id=n, label_id=world.chance.choice(label_ids)) for n in ids[::2]])
    _insert(
        db, [ChecklistItem(task_id=n, title=world.words(), position=i) for n in ids[::7] for i in range(4)]
    )
    _insert(db, [TaskDependency(task_id=n, depends_on_id=n - 1) for n in ids[1::11]])


def _home_life(db: Db, actor: Actor, world: World) -> None:
    spaces = [None, *world.groups]
    for plan, space in islice(zip(cycle(SYSTEM_PLANS), cycle(spaces)), world.size.routines):
        world.routines.append(routines.clone_routine(db, actor, plan, space).id)
    days = [FIRST_DAY - timedelta(n + 1) for n in range(world.size.routine_runs // world.size.routines)]
    runs: list[SQLModel] = [
        RoutineRun(routine_id=each, day=day, due_day=day, task_count=3, done_count=world.chance.randint(2, 3))
        for each in world.routines
        for day in days
    ]
    _insert(db, runs)
    for number, space in enumerate(islice(cycle(spaces), world.size.items)):
        item = household.ItemFields(
            name=f"Item {number}", category=world.words(1), quantity=number % 9, group_id=space
        )
        household.create_item(db, actor, item)


def _rules(db: Db, actor: Actor, world: World) -> None:
    for recipe in islice(cycle(("colour", "deleted", "leave")), world.size.rules):
        rule = RECIPES[recipe].model_copy(update={"calendar_ids": (world.calendars[0],)})
        world.rules.append(save_rule(db, actor, None, rule))
    runs: list[SQLModel] = [
        RuleRun(
            rule_id=rule_id,
            number=-number,
            trigger="created",
            status="skipped" if number % 4 else "success",
            executed_at=now() - timedelta(hours=number),
            calendar_id=world.calendars[0],
            conditions=[],
            actions=[],
        )
        for rule_id in world.rules
        for number in reversed(range(world.size.rule_runs // world.size.rules))
    ]
    _insert(db, runs)


def _syncs(db: Db, actor: Actor, world: World) -> None:
    for number, route in enumerate(islice(pairwise(world.calendars), world.size.syncs)):
        syncs.create_sync(db, actor, syncs.Route(*route), syncs.Options(days_back=0, days_ahead=14))
        world.feed_address = feeds.publish(db, actor, f"Feed {number}", route, Level.TITLE)


def _organisations(db: Db, actor: Actor, world: World) -> None:
    made = [
        organisations.create_organisation(db, actor, f"Pool {number}", HOME.key, "eur")
        for number in range(world.size.organisations)
    ]
    world.organisations, world.slug, pool = [each.id for each in made], made[0].slug, made[0].id
    organisations.set_public_booking(db, actor, pool, True)
    for number, user_id in enumerate(world.others[: world.size.members]):
        db.add(OrganisationMember(organisation_id=pool, user_id=user_id, role="member"))
        organisations.invite(db, actor, pool, f"staff{number}@example.org", "member")


def _reservations(db: Db, actor: Actor, world: World) -> None:
    """Each service has one paid booking a day, on the days around today, and room for many more."""
    pool, places = world.organisations[0], []
    for number in range(world.size.services):
        settings = reservations.TypeSettings(name=f"Service {number}", opening_hours=["06:00-22:00"] * 7)
        world.services.append(service := reservations.save_type(db, actor, pool, settings).id)
        rooms = [reservations.save_resource(db, actor, pool, service, name, 100).id for name in "AB"]
        days = max(3, world.size.reservations // world.size.services)
        places += [
            (service, rooms[0], now().astimezone(HOME).date() + timedelta(n - days // 2)) for n in range(days)
        ]
    rows: list[list[SQLModel]] = []
    for number, (service, room, day) in enumerate(places, 1):
        start = datetime.combine(day, time(world.chance.randint(6, 20)), HOME)
        booked = Reservation(
            id=number,
            organisation_id=pool,
            resource_type_id=service,
            starts_at=start,
            ends_at=start + timedelta(hours=1),
            currency="eur",
            payment_status="paid",
            customer_name=world.words(2),
        )
        name = f"sample_{number}"
        paid = Payment(reservation_id=number, reference=name, account_id="", expires_at=start, paid_at=now())
        told = PaymentEvent(
            event_id=name, organisation_id=pool, reservation_id=number, kind="paid", outcome="paid"
        )
        rows.append([booked, ReservedResource(reservation_id=number, resource_id=room, places=1), paid, told])
    for of_one_table in zip(*rows, strict=True):
        _insert(db, list(of_one_table))


async def _assistants(world: World) -> None:
    """Each has made a change that can be undone, or waits for the approval of one."""
    scopes = {"group": world.groups, "rule": world.rules, "organisation": world.organisations}
    everything = [
        *FAMILIES.keys() - {"billing"},
        *(
            f"{key}={','.join(map(str, scopes[family.scope or '']))}"
            for family in FAMILIES.values()
            for key in (action.key for action in family.actions if action.explicit)
        ),
    ]
    start = datetime.combine(FIRST_DAY + timedelta(9), time(5), HOME)
    for _ in range(world.size.assistants):
        world.key = add_key(world.user_id, "full+manage+people+sync_target", everything)
        world.supervised_key = add_key(world.user_id, "full+manage+approve")
        with transaction() as db:
            free, supervised = authenticate(db, world.key), authenticate(db, world.supervised_key)
        draft = EventDraft(title=world.words(), start=start, end=start + timedelta(minutes=30))
        made = await operations.create_event(free, world.calendars[0], draft)
        assert isinstance(made, Applied)
        await operations.delete_event(supervised, made.event_id)
