"""What must be gone once the traffic has stopped and the reapers have had their time."""

import asyncio
import time
from contextlib import closing

from ingest_service.app.folder import ledger_url
from ingest_service.app.stores import index_store
from ingest_service.index.base import Publication
from ingest_service.ledger import jobs, units
from ingest_service.ledger.database import Ledger

PATIENCE_SECONDS = 100


async def leftovers(settings, unit_keys):
    with closing(Ledger(ledger_url(settings))) as ledger:
        index, give_up_at = index_store(settings, ledger).index, time.monotonic() + PATIENCE_SECONDS
        await index.open()
        while (found := await _look(settings, ledger, index, unit_keys)) and time.monotonic() < give_up_at:
            await asyncio.sleep(0.5)
    await index.close()
    return found


async def _look(settings, ledger, index, unit_keys):
    found = [f"temporary file {path}" for path in settings.data.glob("processes/*/scratch/*")]
    found += [f"job {job.id} holds a slot" for job in await ledger.read(jobs.in_slots)]
    for unit in unit_keys:
        record, expected, unit_rows = await ledger.write(units.for_update, unit), set(), []
        if record.publication:
            content, concealed = await ledger.write(_content, unit)
            expected = index.expected_ids(
                Publication(record.publication, unit, content, record.settings, concealed)
            )
            unit_rows = [record.publication] if settings.weaviate_url else []
        rows = await index.rows(unit)
        if {row.id for row in rows if not row.is_unit_row} != expected:
            found.append(f"unit {unit.unit_id} has other rows than its publication's")
        if [row.publication for row in rows if row.is_unit_row] != unit_rows:
            found.append(f"unit {unit.unit_id} has other unit rows than its publication's")
    return found


def _content(tx, unit):
    return units.content_of(tx, units.for_update(tx, unit).publication)
