"""Latency at a tenth of the load and at all of it. The load grows by courses of 2,000 rows."""

import asyncio
import itertools
import time
from contextlib import ExitStack

import numpy as np

from ingest_service.domain.lecture import Content, Lecture, Page, Passage, PassageKind
from ingest_service.domain.unit import UnitKey
from ingest_service.ledger import units
from tests.support.api import BASE_URL
from tests.support.iris import Iris
from tests.support.local import local_service
from tests.support.media import pdf
from tests.support.postgres import Postgres
from tests.support.toy_sidecar import ToySidecar

UNITS_PER_COURSE, ROWS_PER_UNIT, DIMENSIONS = 10, 200, 384
SAMPLES = 200


async def run(folder, options):
    chance = np.random.default_rng(options.seed)

    def words(count):
        return " ".join(f"w{rank}" for rank in chance.zipf(1.3, count))

    with ExitStack() as stack:
        toys, stores = stack.enter_context(ToySidecar(folder / "toys", vector_size=DIMENSIONS)), {}
        if options.weaviate:
            iris = Iris(options.weaviate, 50051)
            with iris.client:
                iris.drop_everything()
            stores = iris.settings | {"ledger_url": stack.enter_context(Postgres(folder)).new_database()}
        pages = ROWS_PER_UNIT // 2 if stores else ROWS_PER_UNIT  # Iris's schema adds a row for each page
        toys.hold("describe")  # both slots stay taken, so the queue only grows
        async with local_service(data=folder / "data", sidecar=toys.address, **stores) as api:
            await api.service.embedder.card()
            source, numbers, medians = await api.upload(pdf("a", 1)), itertools.count(1), []

            def submit():
                return api.submit(source, unit=UnitKey(BASE_URL, 1000, 1, next(numbers)))

            for courses, new_jobs in ((range(1, 11), 1000), (range(11, 101), 9000 - SAMPLES)):
                for course, number in itertools.product(courses, range(1, UNITS_PER_COURSE + 1)):
                    await fill(api.service, UnitKey(BASE_URL, course, 1, number), words, chance, pages)
                for _ in range(new_jobs):
                    job = await submit()
                await asyncio.sleep(5)  # let the stores finish flushing
                calls = {
                    "submit": submit,
                    "status": lambda job=job: api.job(job.id),
                    "search": lambda top=courses.stop: api.search(
                        words(6), limit=10, course_id=chance.integers(1, top)
                    ),
                }
                medians.append({name: await median_ms(call) for name, call in calls.items()})
    for name, (small, large) in {name: [row[name] for row in medians] for name in medians[0]}.items():
        print(f"{name}: {small:.1f} ms at a tenth, {large:.1f} ms in full, {large / small:.2f}x")


async def fill(service, unit, words, chance, count):
    """Publishes a unit directly, as one that was ingested long ago."""
    pages = [Page(number, text=words(50)) for number in range(1, count + 1)]
    passages = [Passage(PassageKind.SLIDE, page.text, page.number) for page in pages]
    vectors = chance.standard_normal((count, DIMENSIONS), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    async with service.locks.hold(unit) as permit:
        await service.publisher.publish(permit, Content(Lecture(pages, passages=passages), vectors.tobytes()))
        await permit.fenced(units.change, unit, check_at=None)


async def median_ms(call):
    times = []
    for _ in range(SAMPLES):
        began = time.perf_counter()
        await call()
        times.append(time.perf_counter() - began)
    return 1000 * np.median(times)
