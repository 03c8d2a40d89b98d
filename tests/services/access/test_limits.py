from datetime import timedelta

import time_machine

from models.values.clock import now
from services.access import limits, within_limit


async def test_each_call_counts_for_its_own_minute_and_an_idle_bucket_is_forgotten(instance):
    allowed = []
    with time_machine.travel(now(), tick=True) as clock:
        for pause in (0, 40, 10, 15, 10, 30):
            clock.shift(timedelta(seconds=pause))
            allowed.append(await within_limit("one", calls=2))
        clock.shift(timedelta(seconds=61))
        await within_limit("other", calls=2)
        assert list(instance.shared(limits._in_memory)) == [("other", 60)]
    assert allowed == [True, True, False, True, False, True]
