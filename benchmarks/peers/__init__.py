"""The product and its peers side by side, on the same models and inputs. Loading a model is never timed."""

from benchmarks.peers import decks, lectures, models
from benchmarks.peers.inputs import Inputs
from benchmarks.peers.libraries import Libraries
from tests.support.local import local_service

PARTS = {
    "embed": models.embed,
    "ocr": models.ocr,
    "speech": models.speech,
    "decks": decks.all_decks,
    "lecture": lectures.whole,
    "edits": lectures.edits,
    "search": lectures.search_under_load,
}


async def run(folder, options):
    inputs, libraries = Inputs(options, folder), Libraries(folder)
    async with local_service(data=folder / "data", profile="cpu") as api:
        await api.publish(*inputs.warm_up)
        for name in options.only or PARTS:
            await PARTS[name](api, inputs, libraries)
