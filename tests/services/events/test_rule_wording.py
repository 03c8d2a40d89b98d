from services.events.write.difference import rule_in_words
from tests.fixtures.calendars import BERLIN


def test_common_rules_are_put_in_words_and_others_are_left_whole():
    expected = {
        "FREQ=WEEKLY;BYDAY=MO,WE;COUNT=10": "Every week on Mon, Wed, 10 times",
        "FREQ=DAILY;INTERVAL=2;UNTIL=20270331T230000Z": "Every 2 days, until Thu 01 Apr 2027",
        "FREQ=MONTHLY;BYDAY=-1FR;UNTIL=20271231": "Every month on last Fri, until Fri 31 Dec 2027",
        "FREQ=MONTHLY;BYMONTHDAY=15": "Every month on day 15",
    } | {rare: rare for rare in ("FREQ=HOURLY", "FREQ=MONTHLY;BYDAY=MO,TU;BYSETPOS=1")}
    assert {rule: rule_in_words(rule, BERLIN) for rule in expected} == expected
