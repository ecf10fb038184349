"""What is tried again, and for how long."""

import asyncio

import pytest

from ingest_service import retries


class Flaky:
    def __init__(self, *errors):
        self.errors, self.calls = list(errors), 0

    async def call(self):
        self.calls += 1
        if self.errors:
            raise self.errors.pop(0)
        return "answer"


@pytest.mark.parametrize("on", [KeyError, lambda error: error.args == ("passing",)])
async def test_only_the_selected_error_is_retried(on):
    passing, lasting = Flaky(KeyError("passing"), KeyError("passing")), Flaky(ValueError())

    assert await retries.retry(lambda: passing.call(), on, retries.FOR_LOCK) == "answer"
    with pytest.raises(ValueError, match=r"^$"):
        await retries.retry(lasting.call, on, retries.FOR_LOCK)
    assert (passing.calls, lasting.calls) == (3, 1)


@pytest.mark.parametrize(("limit", "calls"), [({"tries": 3}, 3), ({"seconds": 0}, 1)])
async def test_at_its_limit_it_raises_the_last_error_itself(limit, calls):
    flaky = Flaky(*map(KeyError, range(1, 10)))

    with pytest.raises(KeyError, match=str(calls)):
        await retries.retry(flaky.call, KeyError, retries.FOR_LOCK, **limit)


async def test_a_cancellation_is_never_retried():
    flaky = Flaky(asyncio.CancelledError())

    with pytest.raises(asyncio.CancelledError):
        await retries.retry(flaky.call, Exception, retries.FOR_LOCK)
    assert flaky.calls == 1
