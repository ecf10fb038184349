"""A deck to pages and their passages."""

from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.lecture import Lecture, Page, PassageKind
from ingest_service.pipeline.passages import SLIDE_BYTES, slide_passages
from ingest_service.pipeline.run import Run
from ingest_service.read.deck import Slide, slides_of
from ingest_service.read.sources import Reader
from ingest_service.tasks import blocking, for_each, task_group

PAGES_NAMED = 10
SHORTEST_LINE = 20  # a line takes memory however little it says


async def read_slides(
    run: Run, reader: Reader, name: str, path: Path, page_count: int, max_passages: int
) -> list[Slide]:
    progress = run.report.stage("read")
    progress.total = page_count
    layouts, characters = [], 0
    async with aclosing(reader.layouts(name, path)) as pages:
        async for layout in pages:
            layouts.append(layout)
            progress.done += 1
            characters += sum(max(len(line.text), SHORTEST_LINE) for line in layout.lines)
            if characters > max_passages * SLIDE_BYTES:
                raise IngestError(
                    Reason.LIMIT_EXCEEDED,
                    f"{name} has more text than the limit of {max_passages} passages. "
                    "Split it, or raise LECTURE_INGEST_MAX_PASSAGES.",
                )
    return await blocking(slides_of, layouts)


async def understand_slides(run: Run, reader: Reader, name: str, path: Path, slides: list[Slide]) -> Lecture:
    pages = {slide.page.number: slide.page for slide in slides}
    wishes = run.cards[Model.DESCRIBE].parameters
    blanked = {
        slide.page.number: slide.blanked for slide in slides if slide.has_figure or wishes["slides"] == "all"
    }

    async def describe(picture: tuple[int, bytes]) -> None:
        number, jpeg = picture
        description = await run.infer(Model.DESCRIBE, jpeg)
        pages[number] = replace(pages[number], description=description.decode())
        run.report.stage("describe").done += 1

    written = await blocking(
        lambda: [
            item for slide in slides for item in slide_passages(slide.page.number, slide.title, slide.body)
        ]
    )
    async with task_group() as group:
        group.create_task(run.embed(written))
        if blanked:
            run.report.stage("describe").total = len(blanked)
            pictures = reader.pictures(name, path, blanked, int(wishes["image_size"]))
            await for_each(pictures, describe, run.in_flight(Model.DESCRIBE))
    described = [
        item
        for slide, page in zip(slides, pages.values(), strict=True)
        if page.description
        for item in slide_passages(page.number, slide.title, page.description, PassageKind.DESCRIPTION)
    ]
    await run.embed(described)
    # A described page needs no empty passage to stand for it.
    passages = [item for item in written + described if item.text or not pages[item.page].description]
    return Lecture(
        pages=list(pages.values()),
        passages=sorted(passages, key=lambda passage: passage.page),
        warnings=_warnings(name, list(pages.values())),
    )


def _warnings(name: str, pages: list[Page]) -> list[str]:
    mute = [str(page.number) for page in pages if not page.text]
    if not mute:
        return []
    more = f" and {len(mute) - PAGES_NAMED} more" if len(mute) > PAGES_NAMED else ""
    listed = f"page{'s' if len(mute) > 1 else ''} {', '.join(mute[:PAGES_NAMED])}{more}"
    return [f"{name} has no text on {listed}. Words inside pictures or scans are not indexed."]
