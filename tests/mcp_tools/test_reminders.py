"""Reminders: tasks that send a notice at their time."""

from services import tasks
from services.tasks import TaskFields
from tests.fixtures.groups import act
from tests.fixtures.tasks import berlin, notices_of

LIST = "primecal_tasks_list"


async def test_a_reminder_speaks_once_at_its_time_across_a_clock_change(organiser, user, set_clock, run_jobs):
    reminder = await organiser.call(
        "primecal_reminders_create", title="Pills", remindAt="2027-03-28T09:00", note="Two"
    )
    [task] = await organiser.call(LIST)
    assert (task["id"], task["dueDate"], task["body"]) == (reminder["id"], "2027-03-28T09:00:00+02:00", "Two")
    for moment, count in (("2027-03-28T06:58Z", 0), ("2027-03-28T07:00Z", 1), ("2027-03-28T12:00Z", 1)):
        set_clock(moment)
        await run_jobs()
        assert notices_of(user) == ["Reminder: Pills"] * count
        await organiser.call(
            "primecal_reminders_update", id=task["id"], note=moment, remindAt=task["dueDate"]
        )


async def test_a_reminder_follows_changes_and_comes_after_downtime(
    organiser, user, set_clock, run_jobs, smtp
):
    moved, done, deleted = [
        (await organiser.call("primecal_reminders_create", title=title, remindAt="2027-03-23"))["id"]
        for title in ("Moved", "Done", "Deleted")
    ]
    await organiser.call("primecal_reminders_update", id=moved, remindAt="2027-03-25T10:00")
    await organiser.call("primecal_reminders_update", id=done, status="done")
    await organiser.call("primecal_tasks_delete", id=deleted)
    set_clock("2027-03-24T12:00")
    await run_jobs()
    assert notices_of(user) == []
    set_clock("2027-04-20T12:00")
    await run_jobs()
    assert notices_of(user) == ["Reminder: Moved"]
    assert [mail["Subject"] for mail in smtp.to(user.email)] == ["Reminder: Moved"]


async def test_the_right_to_change_reminders_reaches_no_other_task(organiser, assistant):
    task = (await organiser.call("primecal_tasks_create", title="Private"))["id"]
    narrow = assistant(allow=["reminders.update"])
    assert await narrow.error("primecal_reminders_update", id=task) == await narrow.error(
        "primecal_reminders_update", id=999
    )
    assert (await organiser.call("primecal_reminders_update", id=task, remindAt="2027-04-01"))["isReminder"]


async def test_a_groups_task_reminds_those_who_asked_for_it(team, set_clock, run_jobs):
    people = team.owner, team.admin, team.member
    fields = TaskFields(title="Bins", group_id=team.id, due=berlin("2027-03-23T09:00"))
    task = act(team.owner, tasks.create_task, fields)
    for person, is_wanted in (*((each, True) for each in people), (team.owner, False)):
        act(person, tasks.update_task, task.id, TaskFields(is_reminder=is_wanted))
    set_clock("2027-03-23T09:01")
    await run_jobs()
    assert [notices_of(each).count("Reminder: Bins") for each in people] == [0, 1, 1]
