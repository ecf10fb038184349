"""Search in a tenant of 300 courses and in one very large course, with the real models."""

import asyncio
import itertools
import time
from contextlib import ExitStack, asynccontextmanager

import numpy as np
import psutil
import pymupdf

from benchmarks.measure import Stopwatch, spread
from benchmarks.scale import fill
from ingest_service.domain.unit import UnitKey
from tests.support.api import connected
from tests.support.iris import Iris
from tests.support.local import local_service
from tests.support.media import written
from tests.support.postgres import Postgres
from tests.support.processes import Server

WIDE, DEEP, QUIET = (f"https://{name}.example" for name in ("wide", "deep", "quiet"))
# Courses, units in each, and passages in each unit.
SIZES = {WIDE: (300, 10, 70), DEEP: (1, 500, 100), QUIET: (1, 10, 70)}
SAMPLES, CROWD, REPLACE_SECONDS = 60, 20, 2
EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"


async def run(folder, options):
    chance = np.random.default_rng(options.seed)
    decks = sorted((options.corpus / "decks").glob("*.pdf")) if options.corpus else []
    source = [word for deck in decks for page in pymupdf.open(deck) for word in page.get_text().split()]
    source = source or [f"{rank:x}word" for rank in chance.zipf(1.3, 50_000)]

    def words(count):
        """Runs of five, so that passages have a real text's words and pairs, and no two are alike."""
        starts = chance.integers(len(source) - 5, size=count // 5)
        return " ".join(word for start in starts for word in source[start : start + 5])

    with ExitStack() as stack:
        stores = {}
        if options.weaviate:
            with (iris := Iris(options.weaviate, 50051)).client:
                iris.drop_everything()
            ledger = stack.enter_context(Postgres(folder)).new_database()
            stores = iris.settings | {"ledger_url": ledger, "embed_model": EMBEDDER}
        sizes = {name: size for name, size in SIZES.items() if not options.only or name[8:-8] in options.only}
        async with local_service(data=folder / "data", profile="cpu", **stores) as api:
            await api.service.embedder.card()
            for tenant, (courses, units, passages) in sizes.items():
                for course, number in itertools.product(range(1, courses + 1), range(1, units + 1)):
                    await fill(api.service, UnitKey(tenant, course, 1, number), words, chance, passages)
        server = stack.enter_context(Server("serve", folder / "data", profile="cpu", **stores))
        async with connected(server.address) as api:
            await _measure(api, words, sizes)
        print(
            f"The service's own memory: {psutil.Process(server.process.pid).memory_info().rss / 1e6:.0f} MB"
        )


async def _measure(api, words, sizes):
    async def timed(tenant, reranks, count=SAMPLES, **scope):
        seconds = []
        for _ in range(count):
            began = time.perf_counter()
            found = await api.search(words(10), tenant, 10, skip_reranking=not reranks, **scope)
            seconds.append(time.perf_counter() - began)
            assert found.hits and found.reranked == reranks  # noqa: PT018
        return seconds

    async def upload(tenant):
        with Stopwatch() as watch:
            await api.publish(written(*(words(10) for _ in range(10))), unit=UnitKey(tenant, 1, 1, 1))
        return watch.seconds

    async def replace(tenant):
        await asyncio.sleep(max(0, REPLACE_SECONDS - await upload(tenant)))

    await upload(QUIET), await timed(QUIET, True, 1)  # the models load
    for name, tenant, scope in (
        ("A course of 700 passages", QUIET, {"course_id": 1}),
        ("A course of 50,000", DEEP, {"course_id": 1}),
        ("A tenant of 210,000", WIDE, {}),
    ):
        if tenant in sizes:
            print(f"{name}: the first search {(await timed(tenant, False, 1, **scope))[0]:.2f} s")
            spread("  Candidates", await timed(tenant, False, **scope))
            async with _meanwhile(1, lambda tenant=tenant: replace(tenant)):
                spread(
                    "  While a unit is replaced every 2 s", await timed(tenant, False, 2 * SAMPLES, **scope)
                )
            spread("  Reranked", await timed(tenant, True, SAMPLES // 2, **scope))
    for reranks in (False, True) if DEEP in sizes else ():

        async def medians(reranks=reranks):
            return np.median(await timed(QUIET, reranks, 15)), np.median(
                [await upload(QUIET) for _ in range(5)]
            )

        idle = await medians()
        async with _meanwhile(CROWD, lambda reranks=reranks: timed(DEEP, reranks, 1)):
            busy = await medians()
        for work, alone, beside in zip(("search", "upload"), idle, busy, strict=True):
            print(
                f"Another tenant's {work} beside {CROWD} searches, {'' if reranks else 'not '}reranked: "
                f"{1000 * beside:.0f} ms against {1000 * alone:.0f} ms, {beside / alone:.1f}x"
            )


@asynccontextmanager
async def _meanwhile(count, call):
    async def repeat():
        while True:
            await call()

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(repeat()) for _ in range(count)]
        yield
        for task in tasks:
            task.cancel()
