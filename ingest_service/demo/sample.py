"""A small lecture on database indexes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pymupdf

# Synthetic speech: Piper's voice en_US-ljspeech-medium, trained on the public-domain LJ Speech data.
TALK = Path(__file__).with_name("talk.ogg")


@dataclass(frozen=True)
class SampleSlide:
    title: str
    text: str = ""
    bars: Sequence[int] = ()  # heights of a bar chart, from 0 to 100


SLIDES = [
    SampleSlide("Database indexes", "How a table finds one row among millions"),
    SampleSlide("Full scans", "Without an index, every row is read.", (5, 10, 20, 40, 80)),
    SampleSlide(
        "B-trees", "Sorted keys in wide nodes.\nA lookup reads one page per level.", (10, 12, 14, 16, 18)
    ),
    SampleSlide("Hash indexes", "Equality in constant time, but no ranges.", (30, 30, 30, 30, 30)),
    SampleSlide("The cost of writes", "Every index slows down each insert.", (90, 70, 50, 35, 25)),
    SampleSlide("Covering indexes", "A query is answered without visiting the table.", (80, 20, 75, 15, 70)),
    SampleSlide("Bloom filters", "A few bits show that a key is absent.", (60, 35, 20, 10, 5)),
    SampleSlide("Exam", "The exam is on 3 March in hall A."),
]
REVISED_SLIDES = [*SLIDES[:-1], SampleSlide("Exam", "The exam has moved to 17 March in hall C.")]


def deck(slides: Sequence[SampleSlide]) -> bytes:
    with pymupdf.open() as document:
        for number, slide in enumerate(slides, 1):
            page = document.new_page(width=720, height=405)
            page.insert_text((40, 70), slide.title, fontsize=30)
            page.insert_text((40, 115), slide.text, fontsize=17)
            page.insert_text((650, 390), f"{number} / {len(slides)}", fontsize=10)
            for position, height in enumerate(slide.bars):
                left, tick = 170 + 80 * position, 330 - 36 * position
                page.draw_rect((left, 330 - 1.6 * height, left + 55, 330), fill=(0.2, 0.4, 0.8))
                page.draw_line((145, tick), (150 + height / 20, tick))
            if slide.bars:
                page.draw_polyline([(150, 165), (150, 330), (570, 330)], closePath=False)
        return bytes(document.tobytes(no_new_id=True))
