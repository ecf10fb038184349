"""Where the bars of a timeline lie, in percent of its width."""

from dataclasses import dataclass
from itertools import groupby

from ingest_service.domain.job import Job
from ingest_service.domain.lecture import Lecture, Segment

NARROWEST = 0.4


@dataclass(frozen=True)
class Bar:
    left: float
    width: float


def of_stages(job: Job, now: float) -> dict[str, list[Bar]]:
    """Return the bars of each stage in the job's latest attempt."""
    stages, last = job.report.stages, job.ended_at or now
    first = min((it.start for stage in stages.values() for it in stage.intervals), default=last)
    return {
        name: [
            _bar(it.start - first, min(it.end or last, last) - first, last - first) for it in stage.intervals
        ]
        for name, stage in stages.items()
    }


def of_speech(lecture: Lecture) -> list[tuple[Bar, int, Segment]]:
    """Return a bar for each stretch on one page, with its first segment and that segment's position."""
    length = max((segment.end for segment in lecture.transcript), default=0)
    stretches = (list(run) for _, run in groupby(enumerate(lecture.transcript), lambda pair: pair[1].page))
    return [(_bar(run[0][1].start, run[-1][1].end, length), *run[0]) for run in stretches]


def _bar(start: float, end: float, length: float) -> Bar:
    scale = 100 / length if length > 0 else 0
    return Bar(round(min(start * scale, 100 - NARROWEST), 2), round(max((end - start) * scale, NARROWEST), 2))
