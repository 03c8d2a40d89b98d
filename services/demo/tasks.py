"""Sample tasks, routines and household items."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from models.system.database import Db, write
from models.tables.routines import RoutineRun
from models.values.actor import Actor
from services import tasks
from services.access import user_actor
from services.demo.sample import Demo
from services.tasks import TaskFields, checklists, household, labels, routines
from services.tasks.calendar import own_calendar
from services.tasks.household import ItemFields
from services.tasks.routines.plans import SYSTEM_PLANS

ORDER = 30
_DAY = timedelta(days=1)


async def seed(demo: Demo) -> None:
    actor, group_id = await demo.actor(), demo.ids.get("group")
    await write(_add_tasks, actor, demo.today)
    if group_id:
        await write(_add_shared_tasks, demo, group_id)
    await write(_add_routines, actor, demo.today, group_id)
    await write(_add_items, actor, demo.today, group_id)
    report = TaskFields(
        title="Write the quarterly report",
        priority="high",
        duration_minutes=90,
        context="deep_work",
        auto_scheduled=True,
    )
    await tasks.save_task(actor, None, report)
    if calendar := own_calendar(await demo.actor()):
        demo.calendars["Tasks"] = calendar.id
    demo.allow += [
        f"{family}={group_id}" if group_id else family for family in ("tasks", "routines", "household")
    ]
    demo.allow.append("planning")


def _add_tasks(db: Db, actor: Actor, today: date) -> None:
    def add(fields: TaskFields) -> int:
        return tasks.create_task(db, actor, fields).id

    home, work = ([labels.create_label(db, actor, name).id] for name in ("Home", "Work"))
    add(TaskFields(title="Book the dentist", status="done"))
    add(TaskFields(title="Return the library books", due=today - _DAY, place="Library", context="errand"))
    add(TaskFields(title="Send the invoice", due=today, priority="high", label_ids=work))
    party = add(TaskFields(title="Party planning", status="in_progress", label_ids=home))
    for title in ("Pick a date", "Write the guest list", "Order the cake"):
        first = checklists.add_item(db, actor, party, title)[0]
    checklists.update_item(db, actor, party, first.id, is_done=True)
    paint = add(TaskFields(title="Buy paint", due=today + 3 * _DAY, duration_minutes=45, label_ids=home))
    hall = add(TaskFields(title="Paint the hall", duration_minutes=180, priority="low", label_ids=home))
    tasks.add_dependency(db, actor, hall, paint)
    evening = datetime.combine(today + _DAY, time(18), actor.user.zone)
    tasks.create_reminder(db, actor, TaskFields(title="Call Grandma", due=evening))


def _add_shared_tasks(db: Db, demo: Demo, group_id: int) -> None:
    for title, author, assignee in (
        ("Pick up the parcel", demo.partner_id, demo.user_id),
        ("Renew the car insurance", demo.user_id, demo.partner_id),
    ):
        fields = TaskFields(title=title, due=demo.today, group_id=group_id, assignee_id=assignee)
        tasks.create_task(db, user_actor(db, author), fields)


def _add_routines(db: Db, actor: Actor, today: date, group_id: int | None) -> None:
    ready_made = {plan.name: plan_id for plan_id, plan in SYSTEM_PLANS.items()}
    evening = routines.clone_routine(db, actor, ready_made["Evening routine"])
    routines.clone_routine(db, actor, ready_made["Weekly cleaning"], group_id)
    for days_ago in range(1, 15):
        day, skipped, done = today - days_ago * _DAY, days_ago == 4, 1 if days_ago == 9 else 3
        db.add(
            RoutineRun(
                routine_id=evening.id, day=day, due_day=day, skipped=skipped, task_count=3, done_count=done
            )
        )


def _add_items(db: Db, actor: Actor, today: date, group_id: int | None) -> None:
    for item in (
        ItemFields(name="Milk", category="Fridge", quantity=2, expiry_date=today + _DAY),
        ItemFields(name="Eggs", category="Fridge", quantity=7, full_quantity=10, shelf_life_days=21),
        ItemFields(name="Coffee", category="Pantry", quantity=0, full_quantity=2),
        ItemFields(name="Pasta", category="Pantry", quantity=4, low_stock_threshold=1),
        ItemFields(name="Paper towels", category="Cleaning", quantity=6, low_stock_threshold=2),
        ItemFields(
            name="Dishwasher tabs", category="Cleaning", quantity=5, full_quantity=40, low_stock_threshold=8
        ),
    ):
        household.create_item(db, actor, replace(item, group_id=group_id))
