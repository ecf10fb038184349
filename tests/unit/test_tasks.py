"""Every task has an owner that waits for it and hears of its failure."""

import asyncio

import pytest

from ingest_service.tasks import for_each, in_background, repeat, uninterrupted


async def for_ever(log):
    try:
        await asyncio.Event().wait()
    finally:
        await asyncio.sleep(0)
        log.append("cleaned up")


async def test_a_failing_background_task_ends_its_block_and_its_siblings():
    log = []

    async def fail():
        raise KeyError("a bug")

    with pytest.raises(KeyError, match="a bug"):
        async with asyncio.timeout(5), in_background(for_ever(log), fail()):
            await asyncio.Event().wait()
    assert log == ["cleaned up"]


async def test_a_block_waits_for_its_background_tasks_to_clean_up():
    log = []
    async with in_background(for_ever(log)):
        await asyncio.sleep(0)

    assert log == ["cleaned up"]


async def test_a_repeated_call_outlives_its_errors(caplog):
    calls, third = [], asyncio.Event()

    async def call():
        calls.append(1)
        if len(calls) < 3:
            raise KeyError("a bug")
        third.set()

    async with asyncio.timeout(5), in_background(repeat(call, 0)):
        await third.wait()

    assert caplog.text.count("KeyError: 'a bug'") == 2


async def test_uninterrupted_work_finishes_and_then_the_cancellation_is_raised():
    began, carry_on, log = asyncio.Event(), asyncio.Event(), []

    async def write():
        began.set()
        await carry_on.wait()
        log.append("written")

    task = asyncio.create_task(uninterrupted(write()))
    await began.wait()
    task.cancel()
    await asyncio.sleep(0)
    assert not task.done()
    carry_on.set()

    with pytest.raises(asyncio.CancelledError):
        await task
    assert log == ["written"]


async def test_for_each_reads_one_item_past_its_limit_at_most():
    read, handled = [], []

    async def items():
        for item in range(10):
            read.append(item)
            yield item

    async def handle(item):
        await asyncio.sleep(0)
        assert len(read) - len(handled) <= 3
        handled.append(item)

    await for_each(items(), handle, lambda: 2)
    assert handled == list(range(10))
