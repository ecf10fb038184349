"""Says which pages could not be read whole, and why."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ingest_service.read.deck.slides import Slide
from ingest_service.read.document.characters import UNREADABLE
from ingest_service.read.document.layout import PageLayout
from ingest_service.read.typeset.recognised import Recognised

PAGES_NAMED = 10


def warnings_about(
    slides: Sequence[Slide], layouts: Sequence[PageLayout], recognised: Mapping[int, Recognised] | None
) -> list[str]:
    """Write sentences that follow the file's name. `recognised` is None if OCR is off."""
    pages = defaultdict(list)
    for at, (slide, layout) in enumerate(zip(slides, layouts, strict=True)):
        for cause in _causes(slide, layout, (recognised or {}).get(at), recognised is not None):
            pages[cause].append(slide.page.number)
    return [cause.format(listed(numbers)) for cause, numbers in pages.items()]


def _causes(slide: Slide, layout: PageLayout, read: Recognised | None, with_ocr: bool) -> Iterator[str]:
    outcome = (
        "OCR read what it could, so check the text." if with_ocr else "OCR is off, so it is not indexed."
    )
    if layout.is_hidden:
        yield "hides {} in its slide show. Hidden slides and speaker notes are not indexed."
    elif not slide.page.text and slide.page.number:
        yield "has no text on {}." + (
            "" if with_ocr else " OCR is off, so words in pictures are not indexed."
        )
    if layout.garbled:
        yield f"has text on {{}} whose font does not say which characters it draws. {outcome}"
    if layout.is_sketched:
        yield "could not be drawn by LibreOffice, so the diagrams on {} were not read. Export it as PDF."
    if layout.has_unseen_text:
        yield "has text on {} that is covered or invisible. It is not indexed."
    if layout.has_handwriting:
        yield f"has handwriting on {{}}. {outcome}"
    if read and read.is_partial:
        yield f"has pictures on {{}} with writing that OCR could not read. {UNREADABLE} stands for it."
    if read and read.has_formulas:
        yield "has formulas in pictures on {}. OCR reads only simple ones rightly, so check the text."
    if layout.has_unknown_glyphs:
        yield f"has signs on {{}} that their font does not name. {UNREADABLE} stands for each."


def listed(numbers: list[int]) -> str:
    """Name the pages."""
    if not any(numbers):  # a document has no pages
        return "some pages"
    more = f" and {len(numbers) - PAGES_NAMED} more" if len(numbers) > PAGES_NAMED else ""
    return f"page{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:PAGES_NAMED]))}{more}"
