"""Separates each slide's own content from what the deck's template puts around it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ingest_service.domain.lecture import NO_NUMBER, NO_PAGE, Page
from ingest_service.read.deck import figures, overlays
from ingest_service.read.deck.page_numbers import PrintedNumber, printed_numbers
from ingest_service.read.document.layout import FOOTER, Box, Line, PageLayout
from ingest_service.read.typeset import paragraphs
from ingest_service.read.typeset.order import in_reading_order

TITLE_AREA = 0.6
THIN = 0.015
SECTION_PAGES = 3


@dataclass(frozen=True)
class Slide:
    """A page of a deck, or a section of a document."""

    page: Page
    # What is searched: the page's text without running headers and footers.
    title: str
    body: str
    picture_text: str
    # Of a slide's steps, only the fullest has it.
    has_figure: bool
    is_fullest: bool
    # Parts that change with the slide's place in the deck. The vision model must not see them, or
    # inserting one slide would make all the others new to it.
    blanked: list[Box]


def slides_of(layouts: Sequence[PageLayout], recognised: Mapping[int, list[Line]]) -> list[Slide]:
    """`recognised` holds what OCR read, by position. It stands in for a missing text layer."""
    template = figures.template_of(layouts)
    with_figure = [figures.has_figure(layout, template) for layout in layouts]
    in_pictures = [recognised.get(at, []) if layout.lines else [] for at, layout in enumerate(layouts)]
    layouts = [replace(it, lines=it.lines or recognised.get(at, [])) for at, it in enumerate(layouts)]
    numbers = printed_numbers(layouts)
    pages = [_without_number(layout.lines, numbers.get(at)) for at, layout in enumerate(layouts)]
    known, running = paragraphs.vocabulary(pages), _running_lines(pages)
    slides = []
    for at, (layout, lines) in enumerate(zip(layouts, pages, strict=True)):
        number = numbers.get(at)
        lines = in_reading_order(lines) if layout.runs_across else lines
        own = [line for line in lines if (line.text, line.box.top) not in running]
        title = _title(layout, own)
        picture_text = paragraphs.joined(in_reading_order(in_pictures[at]), known)
        text = _stacked(paragraphs.joined(lines, known), picture_text, layout.notes)
        slides.append(
            Slide(
                page=Page(at + 1, number.value if number else NO_NUMBER, layout.label, text),
                title=" ".join(paragraphs.joined(title, known).splitlines()),
                body=_stacked(paragraphs.joined((it for it in own if it not in title), known), layout.notes),
                picture_text=picture_text,
                has_figure=with_figure[at],
                is_fullest=True,
                blanked=_position_marks(layout, number),
            )
        )
    return _with_steps(slides, layouts)


def sections_of(layouts: Sequence[PageLayout], recognised: Mapping[int, list[Line]]) -> list[Slide]:
    """The parts of a document that has no pages."""
    sections = []
    for at, layout in enumerate(layouts):
        lines = [line.text for line in layout.lines]
        picture_text = paragraphs.joined(in_reading_order(recognised.get(at, [])), set())
        page = Page(NO_PAGE, text=_stacked(*lines, picture_text, layout.notes))
        starts_with_title = bool(lines) and layout.title.rpartition("\n")[2] == lines[0]
        body = _stacked(*lines[starts_with_title:], layout.notes)
        title = layout.title.replace("\n", ": ")
        sections.append(Slide(page, title, body, picture_text, bool(layout.pictures), True, []))
    return sections


def _stacked(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def _title(layout: PageLayout, lines: list[Line]) -> list[Line]:
    if layout.title:
        return [line for line in lines if line.text == layout.title][:1]
    upper = (line for line in lines if line.box.top < TITLE_AREA and any(map(str.isalpha, line.text)))
    first = max(upper, key=lambda line: line.font_size, default=None)
    if first is None:
        return []
    alike = [line for line in lines if line.font_size == first.font_size]
    is_wrapped = len(alike) == 2 and abs(alike[1].box.top - first.box.bottom) < first.box.height / 2
    return alike if is_wrapped and first.font_size else [first]


def _without_number(lines: list[Line], number: PrintedNumber | None) -> list[Line]:
    """A slide and its master can both print the number, so it may stand there twice."""

    def is_number(line: Line) -> bool:
        return bool(number and line.text == number.line and (line.box == number.box or line.box.top > FOOTER))

    kept = (line._replace(text=number.rest) if number and is_number(line) else line for line in lines)
    return [line for line in kept if line.text]


def _running_lines(pages: Sequence[list[Line]]) -> set[tuple[str, float]]:
    """The small print of most pages, or of a run of different slides, such as a section's name."""
    small = [{(line.text, line.box.top) for line in lines if line.box.is_small_print} for lines in pages]
    texts = figures.repeated([[text for text, _ in lines] for lines in small])
    running = {line for lines in small for line in lines if line[0] in texts}
    beginnings: dict[tuple[str, float], set[str]] = {}
    for lines, found in zip(pages, small, strict=True):
        largest = max(lines, key=lambda line: line.font_size).text if lines else ""
        beginnings = {line: beginnings.get(line, set()) | {largest} for line in found - running}
        running |= {line for line, titles in beginnings.items() if len(titles) >= SECTION_PAGES}
    return running


def _with_steps(slides: list[Slide], layouts: Sequence[PageLayout]) -> list[Slide]:
    steps = [
        overlays.Step(
            slide.page,
            slide.title,
            Counter(f"{slide.title} {slide.body} {slide.picture_text}".split()),
            frozenset([*layout.pictures, *(box for box in layout.drawings if not _is_furniture(box))]),
        )
        for slide, layout in zip(slides, layouts, strict=True)
    ]
    for run in overlays.slides_in(steps):
        fullest = max(run, key=lambda at: (slides[at].has_figure, steps[at].words.total(), at))
        for at in run if len(run) > 1 else ():
            covers = (later for later in range(at + 1, run[-1] + 1) if steps[at].words <= steps[later].words)
            page = replace(slides[at].page, first_step=run[0] + 1, covered_by=next(covers, -1) + 1)
            has_figure = slides[at].has_figure and at == fullest
            slides[at] = replace(slides[at], page=page, has_figure=has_figure, is_fullest=at == fullest)
    return slides


def _is_progress_bar(box: Box) -> bool:
    return box.height < THIN and box.left < THIN and (box.top < 0.2 or box.top > FOOTER)


def _is_furniture(box: Box) -> bool:
    return box.in_margin or _is_progress_bar(box)


def _position_marks(layout: PageLayout, number: PrintedNumber | None) -> list[Box]:
    """Whole rows, since a wider number or a longer bar moves what stands beside it."""
    marks = [Box(0, box.top, 1, box.bottom) for box in layout.navigation if box.in_margin]
    if number:
        _, top, _, bottom = box = number.box
        left, right = (0.0, 1.0) if box.in_margin else (0, 0.1) if box.left < 0.5 else (0.9, 1)
        marks.append(Box(left, top, right, bottom))
    return marks + [Box(0, box.top, 1, box.bottom) for box in layout.drawings if _is_progress_bar(box)]
