"""Supersessions, cancels and deletes at random moments, on one service."""

import psutil

from inference_sidecar.contract import Model
from ingest_service.settings import Settings
from tests.campaign.leftovers import leftovers
from tests.campaign.traffic import WEIGHTS, Traffic
from tests.support.api import Job, connected
from tests.support.media import pdf
from tests.support.processes import Server

UNITS = 3


async def races(folder, toys, seed, interruptions, weights=WEIGHTS, **server_options):
    """Runs until that many jobs have been superseded or cancelled. Returns violations and a summary."""
    for model in Model:
        toys.order("delay", model, 0.02)
    with Server("serve", folder, sidecar=toys.address, slots=UNITS, **server_options) as server:
        async with connected(server.address) as api:
            traffic = Traffic([api], seed, UNITS, longest_pause=0.7, weights=weights)

            def is_enough(traffic):
                ended = (change.outcome for history in traffic.histories for change in history.changes)
                return sum(state in (Job.SUPERSEDED, Job.CANCELLED) for state in ended) >= interruptions

            await traffic.run(is_enough)
            violations = traffic.violations()
            violations += await leftovers(
                Settings(data=folder), [history.unit for history in traffic.histories]
            )
            helpers = psutil.Process(server.process.pid).children()
            violations += [f"parser process {child.pid}" for helper in helpers for child in helper.children()]
            await api.publish(pdf("the sidecar still answers"))
    return violations, traffic.summary()
