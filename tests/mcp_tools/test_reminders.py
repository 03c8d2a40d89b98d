"""Reminders: tasks that send a notice at their time."""

from tests.fixtures.tasks import notices_of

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
