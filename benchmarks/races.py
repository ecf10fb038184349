"""The race campaign at full length, with toy models in real Triton."""

from benchmarks.measure import verdict
from tests.campaign.races import races
from tests.support.toy_sidecar import ToySidecar


async def run(folder, options):
    with ToySidecar(folder / "toys") as toys:
        return verdict(*await races(folder / "data", toys, options.seed, interruptions=500))
