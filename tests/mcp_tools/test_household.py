import asyncio

from services.tasks.household.background import scan
from tests.fixtures.instance import both_databases
from tests.fixtures.tasks import titles

LIST, CREATE, USED_UP, CONSUME = (
    f"primecal_household_items_{verb}" for verb in ("list", "create", "mark_used_up", "consume")
)


async def to_buy(who):
    return await who.call("primecal_tasks_list", status="todo")


async def test_we_used_two_rolls_of_paper_towels(organiser):
    given = {"name": "Paper towels", "category": "Kitchen", "quantity": 6, "lowStockThreshold": 2}
    item = await organiser.call(CREATE, **given)
    assert item.items() >= given.items()
    assert (await organiser.call(CONSUME, itemId=item["id"], amount=2))["quantity"] == 4
    assert (await organiser.call(CONSUME, id=item["id"]))["quantity"] == 3
    emptied = await organiser.call(CONSUME, id=item["id"], amount=9)
    assert (emptied["quantity"], emptied["status"]) == (0, "used_up")
    assert await organiser.call(LIST) == [emptied]


@both_databases
async def test_parallel_consumption_loses_nothing(organiser):
    item = await organiser.call(CREATE, name="Milk", quantity=0.8)
    left = await asyncio.gather(*(organiser.call(CONSUME, id=item["id"], amount=0.1) for _ in range(8)))
    assert sorted(each["quantity"] for each in left) == [n / 10 for n in range(8)]


@both_databases
async def test_each_need_gets_one_task_whose_completion_restocks(organiser, set_clock):
    coffee = await organiser.call(CREATE, name="Coffee", quantity=2)
    await organiser.call(USED_UP, id=coffee["id"])
    await organiser.call(CREATE, name="Soap", quantity=2, lowStockThreshold=2)
    await organiser.call(CREATE, name="Yoghurt", expiryDate="2027-03-24")
    await organiser.call(CREATE, name="Bread", shelfLifeDays=2)
    await organiser.call(
        CREATE, name="Rice", quantity=3, lowStockThreshold=2, expiryDate="2027-03-25", shelfLifeDays=3
    )
    await asyncio.gather(scan({}), scan({}), scan({}))
    await scan({})
    found = await to_buy(organiser)
    assert sorted(titles(found)) == [f"Restock {name}" for name in ("Bread", "Coffee", "Soap", "Yoghurt")]

    for task in found:
        await organiser.call("primecal_tasks_update", id=task["id"], status="done")
    await scan({})
    assert await to_buy(organiser) == []
    stock = {
        item["name"]: item["quantity"] for item in await organiser.call(LIST) if item["status"] == "in_stock"
    }
    assert stock == {"Bread": 1, "Coffee": 2, "Rice": 3, "Soap": 3, "Yoghurt": 1}


async def test_the_hourly_scan_counts_days_on_the_users_clock_across_its_change(
    organiser, set_clock, run_jobs
):
    await organiser.call(CREATE, name="Eggs", shelfLifeDays=9)
    for moment, expected in (("2027-03-28T23:05", []), ("2027-03-29T00:10", ["Restock Eggs"])):
        set_clock(moment)
        await run_jobs()
        assert titles(await to_buy(organiser)) == expected


async def test_a_groups_item_is_its_members_business_and_nobody_elses(family, organiser):
    item = await family.adas.call(CREATE, name="Salt", groupId=family.id)
    await family.bens.call(USED_UP, itemId=item["id"])
    await scan({})
    assert titles(await family.bens.call("primecal_tasks_focus_list")) == ["Restock Salt"]
    assert await organiser.call(LIST) == await to_buy(organiser) == []
    for tool, arguments in (
        (CONSUME, {"id": item["id"]}),
        (USED_UP, {"id": item["id"]}),
        (CREATE, {"name": "X", "groupId": family.id}),
    ):
        assert (await organiser.error(tool, **arguments))["type"] == "not_found"


async def test_item_input_out_of_range_is_refused_with_its_bound(organiser):
    for tool, arguments, named in [
        (CREATE, {"name": "X", "shelfLifeDays": 3651}, "3650"),
        (CREATE, {"name": "X", "shelfLifeDays": 0}, "1"),
        (CREATE, {"name": "X", "lowStockThreshold": -1}, "0"),
        (CREATE, {"name": "X", "expiryDate": "2027-02-30"}, "YYYY-MM-DD"),
        (CONSUME, {"id": 1, "amount": -1}, "0"),
    ]:
        error = await organiser.error(tool, **arguments)
        assert (error["type"], named in error["message"]) == ("validation_error", True), error
