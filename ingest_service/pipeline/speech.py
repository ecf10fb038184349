"""A recording to a timed transcript and its passages."""

import json
import math
from collections import Counter
from pathlib import Path

from inference_sidecar.contract import Model
from ingest_service.domain.lecture import Lecture, Segment
from ingest_service.pipeline.passages import speech_passages
from ingest_service.pipeline.run import Run
from ingest_service.read.audio import Window
from ingest_service.read.sources import Reader
from ingest_service.tasks import for_each


async def understand_speech(run: Run, reader: Reader, name: str, path: Path, seconds: int) -> Lecture:
    progress = run.report.stage("transcribe")
    progress.total = seconds
    transcript: list[Segment] = []
    languages: Counter[str] = Counter()
    lengths: list[float] = []

    async def transcribe(window: Window) -> None:
        if window.pcm:
            heard = json.loads(await run.infer(Model.TRANSCRIBE, window.pcm))
            for segment in heard["segments"]:
                start, end = (round(window.start + segment[edge], 2) for edge in ("start", "end"))
                transcript.append(Segment(start, end, segment["text"]))
                languages[heard["language"]] += len(segment["text"])
        lengths.append(window.end - window.start)
        progress.done = round(math.fsum(lengths))
        progress.total = max(progress.total, progress.done)

    await for_each(reader.windows(name, path), transcribe, run.in_flight(Model.TRANSCRIBE))
    progress.total = progress.done
    transcript.sort(key=lambda segment: segment.start)
    passages = speech_passages(transcript)
    await run.embed(passages)
    return Lecture(
        transcript=transcript,
        passages=passages,
        speech_language=max(sorted(languages), key=languages.__getitem__, default=""),
        warnings=[] if transcript else [f"{name} holds no speech."],
    )
