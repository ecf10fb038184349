"""Reading real decks: against their LaTeX, against pymupdf4llm's time, and each format at two sizes.

python -m benchmarks.quality.reading {latex DIR | speed DIR | sizes}
"""

import argparse
import json
import os
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from ingest_service.read import pages
from ingest_service.read.deck.slides import sections_of, slides_of
from ingest_service.read.document import latex
from ingest_service.read.file import File, Limits
from ingest_service.read.formats.office import libreoffice
from ingest_service.read.probe import Kind, probe
from tests.support import markup_samples, media
from tests.support.office_samples import powerpoint_file, word_file

FORMULA = re.compile(r"(?<!\\)\$\$?(.+?)\$\$?|\\\[(.+?)\\\]", re.S)
STYLE = re.compile(
    r"\\(?:math(?:bf|rm|it|sf|tt|cal|bb)|bm|boldsymbol|text(?:rm|bf|it|tt)?|operatorname|left|right"
    r"|[bB]igg?[lr]?|q?quad|displaystyle|limits)(?![a-z])|(?<!\\)\\[,;:! ]"
)
GROUP = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
MACROS = {
    r"\\pause|\\(?:begin|end)\{(?:aligned|split)\}|\\\\\s*(?=\\end)": "",
    rf"\\dv{GROUP}{GROUP}": r"\\frac{d \1}{d \2}",
    rf"\\pdv{GROUP}{GROUP}": r"\\frac{\\partial \1}{\\partial \2}",
    rf"\\abs{GROUP}": r"|\1|",
    rf"\\norm{GROUP}": r"\\|\1\\|",
}
SYNONYMS = {
    **{name: name for name in latex.FUNCTIONS},
    **dict.fromkeys(["dots", "cdots"], r"\ldots"),
    **dict.fromkeys(["mid", "vert", "lvert", "rvert"], "|"),
    **dict.fromkeys(["Vert", "lVert", "rVert"], r"\|"),
    "le": r"\leq",
    "ge": r"\geq",
    "ne": r"\neq",
    "rightarrow": r"\to",
    "gets": r"\leftarrow",
    "intercal": r"\top",
    "dfrac": r"\frac",
    "tfrac": r"\frac",
    "prime": "'",
    "ast": "*",
}


def texts_of(path, limits=Limits()):  # noqa: B008
    (found,) = probe(file := File(path, path.name, limits))
    layouts = list(pages.layouts(file, found.format))
    return [it.page.text for it in (slides_of if found.kind is Kind.DECK else sections_of)(layouts, {})]


def spelling(formula):
    """Spell a formula without its fonts and spaces, with braces only around several signs."""
    formula = re.sub(r"\\([A-Za-z]+)", lambda found: SYNONYMS.get(found[1], found[0]) + " ", formula)
    tokens = re.findall(
        r"\\[A-Za-z]+|\\.|\S", re.sub(STYLE, "", formula.replace("...", r"\ldots ").replace("$", ""))
    )

    def group():
        parts = []
        while tokens and (token := tokens.pop()) != "}":
            inner = group() if token == "{" else [token]
            takes_it = parts[-1:] in (["_"], ["^"], [r"\sqrt"]) or r"\frac" in parts[-2:]
            parts += [f"{{{''.join(inner)}}}"] if takes_it else inner
            if parts[-4::2] == ["^", "_"]:
                parts[-4:] = parts[-2:] + parts[-4:-2]
        return parts

    tokens.reverse()
    return "".join(part for _ in iter(lambda: bool(tokens), False) for part in group())


def formulas_in(source):
    """Yield the rows of a LaTeX file's formulas, with its operators and those of `physics` written out."""
    body = re.sub(r"(?<!\\)%.*", "", source).partition(r"\begin{document}")[2]
    for name, written in re.findall(r"\\DeclareMathOperator\*?\{?(\\\w+)\}?\{(.*)\}", source):
        body = re.sub(re.escape(name) + "(?![A-Za-z])", lambda _, written=written: f"{{{written}}}", body)
    for pattern, written in MACROS.items():
        body = re.sub(pattern, written, body)
    for formula in map("".join, FORMULA.findall(body)):
        has_rows = re.search("matrix|cases", formula)
        yield from [formula] if has_rows else re.split(r"\\\\|\\qquad", formula.replace("&", ""))


def against_latex(folder, is_verbose):
    """Look in each PDF for those formulas of its .tex file that have a script, a fraction or a root."""
    right = total = 0
    for source in sorted(folder.glob("*.tex")):
        read = spelling(" ".join(texts_of(source.with_suffix(".pdf"))))
        rows = formulas_in(source.read_text())
        wanted = {spelling(row).rstrip(".,"): row for row in rows if re.search(r"[_^]|\\frac|\\sqrt", row)}
        missed = [row for spelled, row in wanted.items() if spelled not in read]
        right, total = right + len(wanted) - len(missed), total + len(wanted)
        print(f"{source.stem}: {len(wanted) - len(missed)} of {len(wanted)}")
        for row in missed * is_verbose:
            print("   ", " ".join(row.split()))
    print(f"All: {right} of {total}")


def speed(folder, _):
    """Compare the CPU time on one core, where no thread waits for another."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    import pymupdf4llm

    decks, seconds = sorted(folder.glob("*.pdf")), {}
    readers = {
        "lecture-ingest": texts_of,
        "pymupdf4llm": lambda path: pymupdf4llm.to_markdown(path, page_chunks=True, use_ocr=False),
    }
    for name, read in readers.items():
        began = time.process_time()
        count = sum(len(read(deck)) for deck in decks)
        seconds[name] = time.process_time() - began
        print(f"{name}: {count} pages in {seconds[name]:.1f} s", flush=True)
    print(f"{seconds['pymupdf4llm'] / seconds['lecture-ingest']:.1f} times as fast")


def sizes(*_):
    """Take the CPU time of each format with 30 slides or sections, and with 300."""
    limits, sentence = Limits(libreoffice="soffice"), "A heap keeps its smallest key at the root. " * 8
    cells = json.loads(markup_samples.notebook())["cells"]

    def office(make, count):
        return make([("prose", sentence)] * count)

    def converted(make, source, suffix):
        return lambda count: libreoffice.converted(office(make, count), source, suffix, limits, count)

    slide = f"<section><h2>Heaps</h2><p>{sentence}</p></section>"
    makers = {
        "pdf": lambda count: media.pdf("a", count),
        "pptx": lambda count: office(powerpoint_file, count),
        "ppt": converted(powerpoint_file, "Impress MS PowerPoint 2007 XML", "ppt"),
        "docx": lambda count: office(word_file, count),
        "odt": converted(word_file, "MS Word 2007 XML", "odt"),
        "ipynb": lambda count: json.dumps({"cells": cells * (count // 2)}).encode(),
        "html": lambda count: markup_samples.web_page(slide * count),
        "slides.html": lambda count: markup_samples.web_page(
            f'<div class="reveal"><div class="slides">{slide * count}'
        ),
        "md": lambda count: f"## Heaps\n\n{sentence}\n\n".encode() * count,
        "py": lambda count: b"def top(heap):\n    return heap[0]\n" * 10 * count,
    }
    with TemporaryDirectory() as folder:
        for suffix, make in makers.items():
            seconds = []
            for count in (2, 30, 300)[suffix in ("pptx", "ppt", "odt") :]:  # the first loads the libraries
                (path := Path(folder, f"file.{suffix}")).write_bytes(make(count))
                began = sum(os.times()[:4])  # with LibreOffice's
                texts_of(path, limits)
                seconds.append(f"{sum(os.times()[:4]) - began:.2f} s")
            print(f"| {suffix} | {' | '.join(seconds[-2:])} |", flush=True)


if __name__ == "__main__":
    parts = {"latex": against_latex, "speed": speed, "sizes": sizes}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality.reading")
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--verbose", action="store_true", help="latex: print each formula that is not found")
    options = parser.parse_args()
    parts[options.part](options.folder, options.verbose)
