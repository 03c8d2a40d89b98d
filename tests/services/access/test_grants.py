import pytest

from models.values.errors import Invalid, NotFound
from services.access.grants import effective_actions, parse_grants


def allowed(*texts):
    return effective_actions(parse_grants([], texts))


def test_a_family_without_ids_leaves_out_what_needs_them():
    assert "automation.rules.trigger" not in allowed("automation")
    assert allowed("automation")["automation.rules.list"] is None
    assert allowed("automation=3, 4")["automation.rules.trigger"] == {3, 4}


def test_group_tasks_follow_the_group_scope_unless_they_have_their_own():
    assert allowed("tasks")["tasks.list"] == set()
    assert allowed("tasks", "groups")["tasks.list"] is None
    assert allowed("tasks", "groups=2")["tasks.list"] == {2}
    assert allowed("tasks=5", "groups=2")["tasks.list"] == {5}


@pytest.mark.parametrize(
    "text", ["billing", "automation.rules.trigger", "planning=1", "everything", "groups=x", "groups="]
)
def test_an_unclear_permission_is_refused(text):
    with pytest.raises(Invalid):
        allowed(text)


def test_a_user_grants_no_more_than_they_hold(assistant, make_user, make_calendar, make_group, user, work):
    with pytest.raises(Invalid, match="needs the level full"):
        assistant(work.shared("title+manage"))
    bo = make_user("Bo")
    theirs = make_calendar("Theirs", bo)
    with pytest.raises(NotFound):
        assistant(theirs.shared("busy"))
    make_group(bo, user, calendars={theirs.id: "read"})
    for beyond in ("full+create", "full+private"):
        with pytest.raises(Invalid, match="lack that right"):
            assistant(theirs.shared(beyond))
