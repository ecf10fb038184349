"""Gives each stretch of speech its slide: as a transcript states it, as a video shows it, or by meaning."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from dataclasses import replace
from itertools import accumulate, pairwise

from ingest_service.domain.lecture import NO_NUMBER, NO_PAGE, Lecture, Segment
from ingest_service.observe import traces
from ingest_service.pipeline import meaning
from ingest_service.pipeline.passages import speech_passages
from ingest_service.pipeline.run import Run
from ingest_service.read import pages
from ingest_service.read.formats.transcript import Transcript
from ingest_service.read.sources import Opened
from ingest_service.tasks import blocking

Timeline = Sequence[tuple[float, int]]  # when each page came on screen

SHORTEST_PART_SECONDS = 1.0


async def match_video(run: Run, film: Opened, deck: Opened) -> Timeline:
    """Find when the video shows which page. The result is empty if it never shows the deck."""
    timeline: Timeline = []
    with traces.stage(run.report, "align") as progress:
        progress.total = film.probe.length
        async with aclosing(film.parsed(pages.timeline, deck.file, deck.probe.format)) as steps:
            async for step in steps:
                if isinstance(step, list):
                    timeline = step
                else:
                    progress.done = min(max(progress.done, int(step)), progress.total)
        progress.done = progress.total
    return timeline


async def aligned(run: Run, shown: Lecture, heard: Transcript, timeline: Timeline) -> Lecture:
    """Add the speech to the deck, each segment on its page, and embed its passages."""
    segments = heard.segments
    if heard.is_aligned:
        last_page = {number: page for page, number in shown.citation_numbers.items() if number != NO_NUMBER}
        segments = [replace(it, page=last_page.get(it.display_number, NO_PAGE)) for it in segments]
    elif timeline:
        segments = await blocking(on_screen, segments, timeline)
    passages = await blocking(speech_passages, segments, shown.pages)
    await run.embed(passages)
    names_slides = any(it.display_number > 0 or it.page for it in heard.segments)  # a reread keeps its pages
    is_guessed = bool(passages and shown.citation_numbers and not names_slides and not timeline)
    if is_guessed:
        found = await blocking(meaning.pages_for, segments, passages, shown, run.vectors)
        segments = [replace(segment, page=page) for segment, page in zip(segments, found, strict=True)]
        passages = await blocking(speech_passages, segments, shown.pages)  # now cut where the slide changes
        await run.embed(passages)
    return replace(
        shown,
        transcript=segments,
        passages=shown.passages + passages,
        language=shown.language or heard.language,
        speech_language=heard.language,
        aligned_by_meaning=is_guessed,
        warnings=[*shown.warnings, *heard.warnings],
    )


def on_screen(segments: Sequence[Segment], timeline: Timeline) -> list[Segment]:
    """Give each segment its page. One that spans a change is cut there, its words spread evenly."""
    starts = [start for start, _ in timeline]

    def page_at(time: float) -> int:
        return timeline[max(0, bisect_right(starts, time) - 1)][1]

    def parts(segment: Segment) -> Iterator[Segment]:
        words, edges, cuts = segment.text.split(), [segment.start], [0]
        ends = list(accumulate(len(word) + 1 for word in words))
        middles = [(before + end) / 2 / ends[-1] for before, end in pairwise([0, *ends])]
        for change in starts[bisect_right(starts, segment.start) : bisect_right(starts, segment.end)]:
            cut = bisect_right(middles, (change - segment.start) / (segment.end - segment.start))
            shorter_part = min(change - edges[-1], segment.end - change)
            if shorter_part >= SHORTEST_PART_SECONDS and cuts[-1] < cut < len(words):
                edges.append(round(change, 2))
                cuts.append(cut)
        for (start, end), (first, last) in zip(
            pairwise([*edges, segment.end]), pairwise([*cuts, None]), strict=True
        ):
            yield Segment(start, end, " ".join(words[first:last]), page_at((start + end) / 2))

    return [part for segment in segments for part in parts(segment)]
