"""A deck or a document to pages and their passages."""

from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from itertools import accumulate

from inference_sidecar.contract import Model
from ingest_service.domain.lecture import (
    NO_PAGE,
    PIPELINE_VERSION,
    Lecture,
    Page,
    Passage,
    PassageKind,
    Section,
)
from ingest_service.observe import traces
from ingest_service.pipeline.passages import slide_passages
from ingest_service.pipeline.run import Run
from ingest_service.read import pages
from ingest_service.read.deck.figures import views_to_read
from ingest_service.read.deck.language import language_of
from ingest_service.read.deck.slides import Slide, sections_of, slides_of
from ingest_service.read.deck.warnings import listed, warnings_about
from ingest_service.read.document.layout import PageLayout, View
from ingest_service.read.formats.base import Draws
from ingest_service.read.probe import Kind
from ingest_service.read.sources import Opened, Reader
from ingest_service.read.typeset.recognised import Recognised, recognised_in
from ingest_service.tasks import blocking, for_each, task_group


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
    recognised = await _recognise(run, deck, layouts) if Model.OCR in run.cards else None
    slides = await blocking(slides_of if is_paged else sections_of, layouts, recognised or {})
    written = await blocking(lambda: [written_passages(slide) for slide in slides])
    async with task_group() as group:
        group.create_task(run.embed(passage for own in written for passage in own))
        language = group.create_task(blocking(language_of, [it.page.text for it in slides if it.is_fullest]))
        answers = await _describe(run, deck, layouts, slides) if Model.DESCRIBE in run.cards else {}
    descriptions = {at: text for at, text in answers.items() if text}
    described = {
        at: slide_passages(slides[at].page, slides[at].title, text, PassageKind.DESCRIPTION)
        for at, text in descriptions.items()
    }
    await run.embed(passage for own in described.values() for passage in own)
    # A described page needs no empty passage to stand for it, and a document has no blank pages.
    passages = [
        replace(passage, section=slides[at].anchor)
        for at, own in enumerate(written)
        for passage in own + described.get(at, [])
        if passage.text or (is_paged and at not in described)
    ]
    warnings = [f"{deck.file.name} {it}" for it in warnings_about(slides, layouts, recognised)]
    if refused := [slides[at].page.number for at in answers if at not in descriptions]:
        warnings.append(f"The vision model gave no description of {listed(refused)} of {deck.file.name}.")
    return Lecture(
        pages=_pages(slides, descriptions) if is_paged else [_whole_document(slides, descriptions)],
        passages=passages,
        language=language.result(),
        warnings=warnings,
    )


def written_passages(slide: Slide) -> list[Passage]:
    own = slide_passages(slide.page, slide.title, slide.body)
    in_pictures = slide_passages(slide.page, slide.title, slide.picture_text) if slide.picture_text else []
    return own + in_pictures if slide.body or not in_pictures else in_pictures


async def _recognise(run: Run, deck: Opened, layouts: list[PageLayout]) -> dict[int, Recognised]:
    views = await blocking(views_to_read, layouts, int(run.cards[Model.OCR].parameters["image_size"]))
    outputs = await _look(run, deck, layouts, Model.OCR, views)
    read = [(view, at) for view in views if (at := view.position) in outputs]
    return await blocking(lambda: {at: recognised_in(outputs[at], view, layouts[at]) for view, at in read})


async def _describe(run: Run, deck: Opened, layouts: list[PageLayout], slides: list[Slide]) -> dict[int, str]:
    """Return the descriptions by position. One is empty if the model gave no answer."""
    wishes = run.cards[Model.DESCRIBE].parameters

    def is_wanted(slide: Slide) -> bool:
        if wishes["slides"] == "all":
            return slide.is_fullest if deck.probe.draws is Draws.PAGES else slide.has_figure
        words = f"{slide.title} {slide.body} {slide.picture_text}".split()
        return slide.has_figure and len(words) <= int(wishes["max_words"])

    views = [View(at, int(wishes["image_size"]), it.blanked) for at, it in enumerate(slides) if is_wanted(it)]
    outputs = await _look(run, deck, layouts, Model.DESCRIBE, views)
    return {position: output.decode() for position, output in sorted(outputs.items())}


async def _look(
    run: Run, deck: Opened, layouts: list[PageLayout], model: Model, views: Sequence[View]
) -> dict[int, bytes]:
    """Show the views to a model, and return its answers by position. A blank view gets none.

    A view of a page that is known to look the same is not even drawn.
    """
    if not views:
        return {}
    recipes = {
        view.position: f"{PIPELINE_VERSION} {digest} {replace(view, position=0)}"
        for view in views
        if (digest := layouts[view.position].digest)
    }
    known = await run.results.by_recipe(run.job, run.report, run.cards[model], recipes)
    outputs = {position: output for position, output in known.items() if output}

    async def look_at(picture: tuple[int, bytes]) -> None:
        position, jpeg = picture
        if jpeg:
            outputs[position] = await run.infer(model, jpeg, recipes.get(position))
        progress.done += 1

    with traces.stage(run.report, model.value) as progress:
        progress.done, progress.total = len(known), len(views)
        if new := [view for view in views if view.position not in known]:
            await for_each(deck.parsed(pages.pictures, deck.probe.format, new), look_at, run.in_flight(model))
    return outputs


def _pages(slides: list[Slide], descriptions: Mapping[int, str]) -> list[Page]:
    by_slide = {slides[position].page.slide: text for position, text in descriptions.items()}
    return [replace(slide.page, description=by_slide.get(slide.page.slide, "")) for slide in slides]


def _whole_document(sections: list[Slide], descriptions: Mapping[int, str]) -> Page:
    written = [section for section in sections if section.page.text]
    starts = accumulate((len(section.page.text) + 2 for section in written), initial=0)
    firsts: dict[str, Section] = {}
    for it, start in zip(written, starts, strict=False):  # a picture parts a section in three
        firsts.setdefault(it.anchor, Section(it.anchor, it.title, start))
    return Page(
        NO_PAGE,
        text="\n\n".join(section.page.text for section in written),
        description="\n".join(descriptions.values()),
        sections=tuple(section for anchor, section in firsts.items() if anchor),
    )
