import argparse
import asyncio
import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.quality import decks, mavils, questions, speech, typeset, videos
from inference_sidecar.contract import NO_TELEMETRY
from tests.support.local import local_service
from tests.support.processes import Server

# Each part, and what it needs in the corpus.
PARTS = {
    "odd": (decks.odd_files, "odd/expected.json"),
    "questions": (questions.run, "decks"),
    "typeset": (typeset.run, ""),
    "numbers": (decks.printed_numbers, "page-numbers.json"),
    "speech": (speech.run, "speech/transcripts.json"),
    "video": (videos.accuracy, "decks"),
    "hour": (videos.an_hour, "decks"),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.quality")
parser.add_argument("corpus", type=Path, help="see docs/quality.md for its layout")
parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
parser.add_argument("--mavils", type=Path, metavar="DIR", help="a checkout of andererka/MaViLS")
parser.add_argument("--no-peer", action="store_true", help="speech: leave out the peers")
parser.add_argument("--seed", type=int, default=100)
options = parser.parse_args()


async def evaluate(folder, sidecar):
    for name in options.only:
        part, needed = PARTS[name]
        if (options.corpus / needed).exists():
            # Questions need an index of their own.
            data = folder / ("questions" if name == "questions" else "data")
            await part(partial(local_service, data=data, sidecar=sidecar), folder, options)
        else:
            print(f"Left out {name}: the corpus has no {needed}")
    if options.mavils:
        async with local_service(data=folder / "data", sidecar=sidecar) as api:
            await mavils.run(api, options.mavils)


os.environ.update(NO_TELEMETRY, GRPC_VERBOSITY="NONE")
sys.stdout.reconfigure(line_buffering=True)
with TemporaryDirectory() as scratch, Server("sidecar", Path(scratch, "sidecar"), profile="cpu") as server:
    asyncio.run(evaluate(Path(scratch), server.address))
