"""Turns a recording, or a transcript in its place, into timed segments."""

import json
import math
from collections import Counter

from inference_sidecar.contract import Model
from ingest_service.domain.lecture import Segment
from ingest_service.observe import traces
from ingest_service.pipeline.run import Run
from ingest_service.read.formats import transcript
from ingest_service.read.formats.transcript import Transcript
from ingest_service.read.probe import Kind
from ingest_service.read.recording import audio
from ingest_service.read.sources import Opened
from ingest_service.tasks import blocking, for_each


async def transcript_of(run: Run, speech: Opened) -> Transcript:
    if speech.probe.kind is Kind.TRANSCRIPT:
        (given,) = [item async for item in speech.parsed(transcript.read)]
        return given
    segments: list[Segment] = []
    languages: Counter[str] = Counter()
    lengths: list[float] = []

    async def transcribe(window: audio.Window) -> None:
        if window.pcm:
            heard = json.loads(await run.infer(Model.TRANSCRIBE, window.pcm))
            for segment in heard["segments"]:
                start, end = (round(window.start + segment[edge], 2) for edge in ("start", "end"))
                segments.append(Segment(start, end, segment["text"]))
                languages[heard["language"]] += len(segment["text"])
        lengths.append(window.end - window.start)
        progress.done = round(math.fsum(lengths))
        progress.total = max(progress.total, progress.done)

    with traces.stage(run.report, "transcribe") as progress:
        progress.total = speech.probe.length
        await for_each(speech.parsed(audio.windows), transcribe, run.in_flight(Model.TRANSCRIBE))
        progress.total = progress.done
    segments.sort(key=lambda segment: segment.start)
    language = max(sorted(languages), key=languages.__getitem__, default="")  # an endpoint may not say
    return Transcript(segments, language or await blocking(transcript.language_in, segments))
