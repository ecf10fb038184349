"""Separates each slide's own content from what the deck's template puts around it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ingest_service.domain.lecture import NO_NUMBER, NO_PAGE, Page
from ingest_service.read.deck import figures, overlays, template, titles
from ingest_service.read.deck.page_numbers import PrintedNumber, printed_numbers
from ingest_service.read.document import markdown, paragraphs
from ingest_service.read.document.characters import UNREADABLE
from ingest_service.read.document.layout import FOOTER, Block, BlockKind, Box, Line, PageLayout
from ingest_service.read.typeset.order import reading_order
from ingest_service.read.typeset.recognised import Recognised

# Markdown's own marks come and go as a list, a table or a formula grows.
WORD = re.compile(r"\w+|[^\w\s|`$#{}\\-]")
NOTHING = Recognised([])
# Their lines are never a template's, and mean nothing apart.
INDIVISIBLE = (BlockKind.CODE, BlockKind.TABLE)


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
    anchor: str = ""  # of a section


def slides_of(layouts: Sequence[PageLayout], recognised: Mapping[int, Recognised]) -> list[Slide]:
    """Make a slide of each page. `recognised` holds what OCR read, by position."""
    shared = figures.template_of(layouts)
    with_figure = [figures.has_figure(layout, shared) for layout in layouts]
    completed = [_with_ocr(layout, recognised.get(at, NOTHING)) for at, layout in enumerate(layouts)]
    layouts = [layout for layout, _ in completed]
    numbers = printed_numbers(layouts)
    layouts = [_without_number(layout, numbers.get(at)) for at, layout in enumerate(layouts)]
    lines = [layout.lines for layout in layouts]
    known, running = paragraphs.vocabulary(lines), template.running_lines(lines)
    slides = []
    for at, layout in enumerate(layouts):
        number = numbers.get(at)
        own = _without(layout.blocks, [it for it in lines[at] if (it.text, it.box.top) in running])
        title = titles.title_of(own)
        picture_text = markdown.text_of(completed[at][1], known)
        written = markdown.text_of(titles.with_heading(layout.blocks, title), known)
        text = _stacked(written, picture_text, _marker(layout, recognised.get(at)), layout.notes)
        printed = number.value if number else NO_NUMBER
        slides.append(
            Slide(
                page=Page(at + 1, printed, layout.label, text, is_skipped=layout.is_hidden),
                title=" ".join(paragraphs.joined(title, known).split()),
                body=_stacked(markdown.text_of(_without(own, title), known), layout.notes),
                picture_text=markdown.text_of(_without_labels(completed[at][1]), known),
                has_figure=with_figure[at],
                is_fullest=True,
                blanked=template.position_marks(layout, number),
            )
        )
    return _with_steps(slides, layouts)


def sections_of(layouts: Sequence[PageLayout], recognised: Mapping[int, Recognised]) -> list[Slide]:
    """Make a slide of each section of a document that has no pages."""
    sections = []
    for at, layout in enumerate(layouts):
        in_picture = _as_figure(recognised.get(at, NOTHING).blocks)
        marker = _marker(layout, recognised.get(at))
        page = Page(NO_PAGE, text=_stacked(markdown.text_of(layout.blocks + in_picture), marker))
        picture_text = markdown.text_of(_without_labels(in_picture))
        body = markdown.text_of(block for block in layout.blocks if block.kind is not BlockKind.HEADING)
        title = layout.title.replace("\n", ": ")
        sections.append(
            Slide(page, title, body, picture_text, bool(layout.pictures), True, [], layout.anchor)
        )
    return sections


def _with_ocr(layout: PageLayout, read: Recognised) -> tuple[PageLayout, list[Block]]:
    """Let OCR stand in for a text layer that is missing or garbled. Return what else it read, too."""
    if not layout.blocks:
        return replace(layout, blocks=read.blocks), []
    if not layout.garbled:
        return layout, _as_figure(read.blocks)
    blocks = layout.blocks + read.blocks
    return replace(layout, blocks=[blocks[at] for at in reading_order([[it] for it in blocks])]), []


def _as_figure(blocks: list[Block]) -> list[Block]:
    return [it._replace(kind=BlockKind.FIGURE) if it.kind is BlockKind.PARAGRAPH else it for it in blocks]


def _without_labels(blocks: list[Block]) -> list[Block]:
    """Drop the numbers along a chart's axes, which would drown its few words."""
    return _without(
        blocks, [line for it in blocks for line in it.lines if not any(map(str.isalpha, line.text))]
    )


def _marker(layout: PageLayout, read: Recognised | None) -> str:
    is_lost = read.is_partial if read else layout.garbled or layout.has_handwriting
    return UNREADABLE if is_lost else ""


def _stacked(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _edited(blocks: list[Block], texts: Mapping[Line, str]) -> list[Block]:
    """Give these lines other texts, and drop those that are left with none."""
    if not texts:
        return blocks
    result = []
    for block in blocks:
        if block.kind not in INDIVISIBLE:
            lines = (line._replace(text=texts[line]) if line in texts else line for line in block.lines)
            block = block._replace(lines=[line for line in lines if line.text])
        result += [block] if block.lines else []
    return result


def _without(blocks: list[Block], lines: list[Line]) -> list[Block]:
    return _edited(blocks, dict.fromkeys(lines, ""))


def _without_number(layout: PageLayout, number: PrintedNumber | None) -> PageLayout:
    """Take out the printed number. A slide and its master can both print it, so it may be there twice."""
    if not number:
        return layout
    lines = (
        it for it in layout.lines if it.text == number.line and (it.box == number.box or it.box.top > FOOTER)
    )
    return replace(layout, blocks=_edited(layout.blocks, dict.fromkeys(lines, number.rest)))


def _with_steps(slides: list[Slide], layouts: Sequence[PageLayout]) -> list[Slide]:
    steps = [
        overlays.Step(
            slide.page,
            slide.title,
            Counter(WORD.findall(f"{slide.title} {slide.body} {slide.picture_text}")),
            frozenset(
                [*layout.pictures, *(box for box in layout.drawings if not template.is_decoration(box))]
            ),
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
