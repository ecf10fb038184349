import argparse
import asyncio
import importlib
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from inference_sidecar.contract import NO_TELEMETRY

BENCHMARKS = {
    "peers": "the product against its peers on the CPU, with the real models (the default)",
    "gpu": "the GPU profile's models with random weights, against batched generate",
    "width": "every call and command, on small and on large inputs, with instant models",
    "abort": "how soon a loser stops, with the real models",
    "reuse": "what a changed deck costs, with the real models",
    "memory": "the time to start, and the memory of all processes, with the real models",
    "races": "500 supersessions, cancels and deletes on one service",
    "replicas": "abort, start and failover times across replicas",
    "faults": "1,000 jobs and 200 faults on three replicas",
    "sidecars": "four sidecars against one, a new one's first load, and a killed one",
    "burst": "a simulated start of a semester, through the scalers in k8s/",
    "search": "search among 210,000 passages, while units change, and beside another tenant's load",
    "scale": "latency with 10,000 queued jobs and 200,000 rows",
}

parser = argparse.ArgumentParser(
    prog="python -m benchmarks", epilog="; ".join(map(": ".join, BENCHMARKS.items()))
)
parser.add_argument("name", choices=BENCHMARKS, nargs="?", default="peers")
parser.add_argument("--corpus", type=Path, help="peers, search: real inputs, laid out as for `make evaluate`")
parser.add_argument(
    "--against", type=Path, metavar="DIR", help="peers: another installed checkout, for `decks`"
)
parser.add_argument("--only", nargs="+", metavar="PART", help="peers, width, search: only these parts")
parser.add_argument("--tiny", action="store_true", help="gpu: tiny models, to try the benchmark on a CPU")
parser.add_argument(
    "--slower", type=float, default=1, help="burst: how much slower sidecars are than assumed"
)
parser.add_argument("--minutes", type=float, default=10, help="peers, memory: at least this much speech")
parser.add_argument("--trials", type=int, default=150, help="abort: how many supersessions")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--deck", type=Path, help="reuse, memory: a PDF in place of the generated one")
parser.add_argument(
    "--folder", type=Path, help="where to keep data; faults fills it if its disk is under 1 GiB"
)
parser.add_argument(
    "--weaviate", metavar="URL", help="faults, scale, search: a disposable server, which is emptied"
)
parser.add_argument("--restart-weaviate", metavar="COMMAND", help="faults: how to kill and start that server")
options = parser.parse_args()

os.environ.update(NO_TELEMETRY, GRPC_VERBOSITY="NONE", TRANSFORMERS_VERBOSITY="error", TQDM_DISABLE="1")
sys.stdout.reconfigure(line_buffering=True)
with TemporaryDirectory(dir=options.folder) as folder:
    os.chmod(folder, 0o755)  # PostgreSQL may run as another user
    sys.exit(asyncio.run(importlib.import_module(f"benchmarks.{options.name}").run(Path(folder), options)))
