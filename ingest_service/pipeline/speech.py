"""Turns a recording, or a transcript in its place, into timed segments."""

import json
import math
import re
from collections import Counter, defaultdict
from functools import partial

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

WORD = re.compile(r"[\u3000-\u9fff]|\w+")
STRETCH_SECONDS = 2
REPEATED = 0.6  # of a segment's words; two microphones do not hear quite the same


async def transcript_of(run: Run, speech: Opened) -> Transcript:
    if speech.probe.kind is Kind.TRANSCRIPT:
        (given,) = [item async for item in speech.parsed(transcript.read)]
        return given
    tracks: list[list[Segment]] = [[] for _ in range(speech.probe.tracks)]
    languages: Counter[str] = Counter()
    lengths: list[float] = []

    async def transcribe(track: int, window: audio.Window) -> None:
        if window.pcm:
            heard = json.loads(await run.infer(Model.TRANSCRIBE, window.pcm))
            for segment in heard["segments"]:
                start, end = (round(window.start + segment[edge], 2) for edge in ("start", "end"))
                tracks[track].append(Segment(start, end, segment["text"]))
                languages[heard["language"]] += len(segment["text"])
        lengths.append(window.end - window.start)
        progress.done = round(math.fsum(lengths) / len(tracks))
        progress.total = max(progress.total, progress.done)

    with traces.stage(run.report, "transcribe") as progress:
        progress.total = speech.probe.length
        for track in range(len(tracks)):  # one after the other, so that a copy reuses the results
            windows = speech.parsed(audio.windows, track)
            await for_each(windows, partial(transcribe, track), run.in_flight(Model.TRANSCRIBE))
        progress.total = progress.done
    segments, speaking = await blocking(merged, tracks)
    language = max(sorted(languages), key=languages.__getitem__, default="")  # an endpoint may not say
    warning = f"{speech.file.name} has different speech on {speaking} audio tracks. All of it is indexed."
    return Transcript(
        segments,
        language or await blocking(transcript.language_in, segments),
        warnings=(warning,) if speaking > 1 else (),
    )


def merged(tracks: list[list[Segment]]) -> tuple[list[Segment], int]:
    """Sort the segments, without those that repeat an earlier track, and count the tracks that are left."""
    kept: list[Segment] = []
    said: dict[int, set[str]] = defaultdict(set)  # by stretch of time
    speaking = 0

    def stretches(segment: Segment, slack: float = 0) -> range:
        return range(
            int((segment.start - slack) // STRETCH_SECONDS), int((segment.end + slack) // STRETCH_SECONDS) + 1
        )

    def is_new(segment: Segment) -> bool:
        words, near = WORD.findall(segment.text.lower()), stretches(segment, STRETCH_SECONDS)
        return sum(any(word in said[at] for at in near) for word in words) <= REPEATED * len(words)

    for track in tracks:
        own = list(filter(is_new, track))
        for segment in own:
            for at in stretches(segment):
                said[at].update(WORD.findall(segment.text.lower()))
        kept, speaking = kept + own, speaking + bool(own)
    return sorted(kept, key=lambda segment: segment.start), speaking
