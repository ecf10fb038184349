"""The fault campaign at full length, with toy models in real Triton."""

import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import verdict
from tests.campaign.faults import FAULTS, Campaign
from tests.support.iris import Iris
from tests.support.postgres import Postgres
from tests.support.toy_sidecar import ToySidecar

ROUNDS = 9


async def run(folder, options):
    if not (options.weaviate and options.restart_weaviate):
        sys.exit("This needs --weaviate and --restart-weaviate. `make test` runs a short form on a fake.")
    faults = random.Random(options.seed).sample(FAULTS * ROUNDS, len(FAULTS) * ROUNDS)
    iris = Iris(options.weaviate, 50051)
    # The toys' logs stay off the disk that is filled.
    with (
        iris.client,
        TemporaryDirectory() as apart,
        ToySidecar(Path(apart)) as toys,
        Postgres(folder) as postgres,
    ):
        iris.drop_everything()
        campaign = Campaign(
            folder / "data",
            toys,
            postgres,
            iris,
            lambda: subprocess.run(options.restart_weaviate, shell=True, check=True),
        )
        return verdict(*await campaign.run(options.seed, faults, jobs=1000))
