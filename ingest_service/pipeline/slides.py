"""A deck or a document to pages and their passages."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace

from inference_sidecar.contract import Model
from ingest_service.domain.lecture import NO_PAGE, PIPELINE_VERSION, Lecture, Page, Passage, PassageKind
from ingest_service.observe import traces
from ingest_service.pipeline.passages import slide_passages
from ingest_service.pipeline.run import Run
from ingest_service.read import pages
from ingest_service.read.deck.figures import views_to_read
from ingest_service.read.deck.language import language_of
from ingest_service.read.deck.slides import Slide, sections_of, slides_of
from ingest_service.read.document.characters import clean
from ingest_service.read.document.layout import Line, PageLayout, View, on_page
from ingest_service.read.probe import Kind
from ingest_service.read.sources import Opened, Reader
from ingest_service.tasks import blocking, for_each, task_group

PAGES_NAMED = 10


async def read_layouts(run: Run, reader: Reader, deck: Opened) -> list[PageLayout]:
    layouts = []
    with traces.stage(run.report, "read") as progress:
        progress.total = deck.probe.length
        async with aclosing(reader.layouts(run.job.unit.tenant, deck)) as found:
            async for layout in found:
                layouts.append(layout)
                progress.done += 1
    return layouts


async def understand_slides(run: Run, deck: Opened, layouts: list[PageLayout]) -> Lecture:
    is_paged = deck.probe.kind is Kind.DECK
    recognised, unread = await _recognise(run, deck, layouts) if Model.OCR in run.cards else ({}, [])
    slides = await blocking(slides_of if is_paged else sections_of, layouts, recognised)
    written = await blocking(lambda: [written_passages(slide) for slide in slides])
    async with task_group() as group:
        group.create_task(run.embed(passage for own in written for passage in own))
        language = group.create_task(blocking(language_of, [it.page.text for it in slides if it.is_fullest]))
        descriptions, undescribed = (
            await _describe(run, deck, layouts, slides) if Model.DESCRIBE in run.cards else ({}, [])
        )
    described = {
        at: slide_passages(slides[at].page, slides[at].title, text, PassageKind.DESCRIPTION)
        for at, text in descriptions.items()
    }
    await run.embed(passage for own in described.values() for passage in own)
    # A described page needs no empty passage to stand for it, and a document has no blank pages.
    passages = [
        passage
        for at, own in enumerate(written)
        for passage in own + described.get(at, [])
        if passage.text or (is_paged and at not in described)
    ]
    warnings = _warnings(deck.file.name, slides, layouts, Model.OCR in run.cards) if is_paged else []
    for missing, positions in (("text for the pictures", unread), ("description", undescribed)):
        if positions:
            place = f"{_listed([str(at + 1) for at in positions])} of " if is_paged else "parts of "
            warnings.append(f"The vision model gave no {missing} of {place}{deck.file.name}.")
    return Lecture(
        pages=_pages(slides, descriptions) if is_paged else [_whole_document(slides, descriptions)],
        passages=passages,
        language=language.result(),
        warnings=warnings,
    )


def written_passages(slide: Slide) -> list[Passage]:
    # The numbers along a chart's axes would drown its few words.
    labels = "\n".join(line for line in slide.picture_text.splitlines() if any(map(str.isalpha, line)))
    own = slide_passages(slide.page, slide.title, slide.body)
    in_pictures = slide_passages(slide.page, slide.title, labels) if labels else []
    return own + in_pictures if slide.body or not in_pictures else in_pictures


async def _recognise(
    run: Run, deck: Opened, layouts: list[PageLayout]
) -> tuple[dict[int, list[Line]], list[int]]:
    recognised = {}

    def take(position: int, output: bytes) -> None:
        found = ((clean(line["text"]), on_page(line["box"])) for line in json.loads(output))
        lines = (
            Line(text, box, 1 + round(100 * box.height), block) for block, (text, box) in enumerate(found)
        )
        recognised[position] = [line for line in lines if line.text]

    views = await blocking(views_to_read, layouts, int(run.cards[Model.OCR].parameters["image_size"]))
    return recognised, await _look(run, deck, layouts, Model.OCR, views, take)


async def _describe(
    run: Run, deck: Opened, layouts: list[PageLayout], slides: list[Slide]
) -> tuple[dict[int, str], list[int]]:
    wishes, descriptions = run.cards[Model.DESCRIBE].parameters, {}

    def is_wanted(slide: Slide) -> bool:
        if wishes["slides"] == "all":  # only a PDF can be drawn with its text
            return slide.is_fullest if deck.probe.format == "pdf" else slide.has_figure
        return slide.has_figure and len(f"{slide.title} {slide.body} {slide.picture_text}".split()) <= int(
            wishes["max_words"]
        )

    def take(position: int, output: bytes) -> None:
        descriptions[position] = output.decode()

    views = [View(at, int(wishes["image_size"]), it.blanked) for at, it in enumerate(slides) if is_wanted(it)]
    refused = await _look(run, deck, layouts, Model.DESCRIBE, views, take)
    return dict(sorted(descriptions.items())), refused


async def _look(
    run: Run,
    deck: Opened,
    layouts: list[PageLayout],
    model: Model,
    views: Sequence[View],
    take: Callable[[int, bytes], None],
) -> list[int]:
    """Show the views to a model, and return the positions of those that it gave no answer for.

    A view of a page that is known to look the same is not even drawn.
    """
    if not views:
        return []
    refused = []
    recipes = {
        view.position: f"{PIPELINE_VERSION} {digest} {replace(view, position=0)}"
        for view in views
        if (digest := layouts[view.position].digest)
    }
    known = await run.results.by_recipe(run.job, run.report, run.cards[model], recipes)
    for position, output in known.items():
        if output:
            take(position, output)

    async def look_at(picture: tuple[int, bytes]) -> None:
        position, jpeg = picture
        if jpeg and (output := await run.infer(model, jpeg, recipes.get(position))):
            take(position, output)
        elif jpeg:
            refused.append(position)
        progress.done += 1

    with traces.stage(run.report, model.value) as progress:
        progress.done, progress.total = len(known), len(views)
        if new := [view for view in views if view.position not in known]:
            await for_each(deck.parsed(pages.pictures, deck.probe.format, new), look_at, run.in_flight(model))
    return sorted(refused)


def _pages(slides: list[Slide], descriptions: Mapping[int, str]) -> list[Page]:
    by_slide = {slides[position].page.slide: text for position, text in descriptions.items()}
    return [replace(slide.page, description=by_slide.get(slide.page.slide, "")) for slide in slides]


def _whole_document(sections: list[Slide], descriptions: Mapping[int, str]) -> Page:
    text = "\n".join(section.page.text for section in sections if section.page.text)
    return Page(NO_PAGE, text=text, description="\n".join(descriptions.values()))


def _warnings(name: str, slides: list[Slide], layouts: list[PageLayout], with_ocr: bool) -> list[str]:
    mute = "has no text on {}." + ("" if with_ocr else " OCR is off, so words in pictures are not indexed.")
    by_cause = defaultdict(list)
    for slide, layout in zip(slides, layouts, strict=True):
        if not slide.page.text:
            cause = "hides {} in its slide show. Hidden slides are not indexed." if layout.is_hidden else mute
            by_cause[cause].append(str(slide.page.number))
    return [f"{name} {cause.format(_listed(numbers))}" for cause, numbers in by_cause.items()]


def _listed(numbers: list[str]) -> str:
    more = f" and {len(numbers) - PAGES_NAMED} more" if len(numbers) > PAGES_NAMED else ""
    return f"page{'s' if len(numbers) > 1 else ''} {', '.join(numbers[:PAGES_NAMED])}{more}"
