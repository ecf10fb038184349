"""Typesets random samples with several programs, and counts those that are read back exactly.

python -m benchmarks.quality.typeset [--seed N] [--only NAME...] [--keep DIR] [--verbose]
"""

import argparse
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from ingest_service.read import pages
from ingest_service.read.document.layout import WHOLE, PageLayout, View
from ingest_service.read.document.markdown import text_of
from ingest_service.read.file import File
from ingest_service.read.typeset.recognised import recognised_in
from tests.support import samples
from tests.support.office_samples import powerpoint_file, word_file

FORMULAS_PER_PAGE = 4
PAGES = {"formulas": 50, "listings": 40, "tables": 40}
SERIF = r"\usefonttheme{serif}\usefonttheme{professionalfonts}"
T1 = r"\usepackage[T1]{fontenc}"
UNICODE = SERIF + r"\usepackage{unicode-math}\setmathfont"
# The program, and Beamer's theme and fonts.
TEX = {
    "pdfLaTeX, Computer Modern Sans": ("pdflatex", r"\usetheme{default}"),
    "pdfLaTeX, Computer Modern": ("pdflatex", r"\usetheme{Madrid}" + SERIF),
    "pdfLaTeX, Latin Modern": ("pdflatex", r"\usetheme{Warsaw}\usepackage{lmodern}" + T1),
    "pdfLaTeX, Times": ("pdflatex", r"\usetheme{Boadilla}\usepackage{mathptmx,courier}" + T1 + SERIF),
    "pdfLaTeX, Palatino": ("pdflatex", r"\usetheme{CambridgeUS}\usepackage{mathpazo,courier}" + T1 + SERIF),
    "pdfLaTeX, txfonts": ("pdflatex", r"\usetheme{Singapore}\usepackage{txfonts}" + SERIF),
    "XeLaTeX, Latin Modern": ("xelatex", r"\usetheme{Frankfurt}\usepackage{fontspec}"),
    "XeLaTeX, Latin Modern Math": ("xelatex", r"\usetheme{default}" + UNICODE + "{latinmodern-math.otf}"),
    "XeLaTeX, Termes Math": ("xelatex", r"\usetheme{Berlin}" + UNICODE + "{texgyretermes-math.otf}"),
    "LuaLaTeX, Latin Modern Math": ("lualatex", r"\usetheme{Rochester}" + UNICODE + "{latinmodern-math.otf}"),
    "LuaLaTeX, Pagella Math": ("lualatex", r"\usetheme{Montpellier}" + UNICODE + "{texgyrepagella-math.otf}"),
}
# How the file is made, its format, and whether LibreOffice exports it as PDF first.
OFFICE = {
    "LibreOffice Writer": (word_file, "docx", True),
    "LibreOffice Impress": (powerpoint_file, "pptx", True),
    "DOCX": (word_file, "docx", False),
    "PPTX": (powerpoint_file, "pptx", False),
}
PICTURES, SCANNED_EVERY = "Pictures of the first setup's pages", 3
READERS = {".pdf": "pdf", ".docx": "word", ".pptx": "powerpoint"}
LISTINGS = [
    ("verbatim", ""),
    ("lstlisting", "[language=Python]"),
    ("lstlisting", r"[language=Python,basicstyle=\ttfamily\small,numbers=left,frame=single]"),
    ("lstlisting", r"[language=Python,basicstyle=\ttfamily,columns=fullflexible,keepspaces,frame=lines]"),
]


def drawn(rng):
    makers = {
        "formulas": lambda: [samples.formula(rng) for _ in range(FORMULAS_PER_PAGE)],
        "listings": lambda: samples.listing(rng),
        "tables": lambda: samples.table(rng),
    }
    made = [(kind, makers[kind]()) for kind, count in PAGES.items() for _ in range(count)]
    return made + [("prose", sentence) for sentence in samples.PROSE]


def frame_of(number, kind, value):
    if kind == "formulas":
        forms = ["Then ${}$ holds.\\par\\medskip", "Then \\[{}\\] holds.\\par"]
        return "\n".join(
            forms[at == number % FORMULAS_PER_PAGE].format(it.latex) for at, it in enumerate(value)
        )
    if kind == "listings":
        name, options = LISTINGS[number % len(LISTINGS)]
        return "\n".join([f"\\begin{{{name}}}{options}", *value, f"\\end{{{name}}}"])
    if kind == "tables":
        bar, top, middle, between, bottom = [
            ("", r"\toprule", r"\midrule", "", r"\bottomrule"),
            ("|", r"\hline", r"\hline", r"\hline", ""),
            ("", "", r"\hline", "", ""),
            ("", "", "", "", ""),
        ][number % 4]
        columns = bar.join(["", "l", *("lcr"[(number + at) % 3] for at in range(len(value[0]) - 1)), ""])
        header, *rows = (" & ".join(row) + r" \\ " for row in value)
        body = "".join(f"{row}{between}\n" for row in rows)
        table = f"{{{columns}}}{top} {header}{middle}\n{body}{bottom}"
        return f"Results:\\par\\medskip\\begin{{tabular}}{table}\\end{{tabular}}"
    commands = {"^": r"\textsuperscript", "_": r"\emph", "": ""}
    return "".join(
        commands[mark] + "{" + re.sub("([$%#])", r"\\\1", text) + "}"
        for text, mark in samples.marked_runs(value)
    )


def with_tex(path, program, preamble, made):
    lines = [r"\documentclass[10pt,aspectratio=169]{beamer}\usepackage{booktabs,listings}", preamble]
    lines.append(r"\title{Lecture}\author{Course}\date{}\begin{document}")
    for at, (kind, value) in enumerate(made):
        options = "[fragile]" if kind == "listings" else ""
        lines += [rf"\begin{{frame}}{options}{{Sample}}\relax", frame_of(at, kind, value), r"\end{frame}"]
    (source := path.with_suffix(".tex")).write_text("\n".join([*lines, r"\end{document}"]))
    subprocess.run(
        [program, "-interaction=batchmode", source.name], cwd=path.parent, capture_output=True, check=True
    )


def with_libreoffice(source):
    profile = f"-env:UserInstallation={(source.parent / 'profile').resolve().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", source.name]
    subprocess.run(command, cwd=source.parent, capture_output=True, check=True)


def typeset(name, folder, seed):
    """Return the samples, and the file that holds them. The file is None if its program is missing."""
    made, path = (
        drawn(random.Random(f"{seed} {name}")),
        folder / (re.sub(r"\W+", "-", f"{name} {seed}") + ".pdf"),
    )
    if name == "LibreOffice Impress":  # it drops the formulas within a PPTX's text
        made = [sample for sample in made if sample[0] != "formulas"]
    if name in TEX:
        if not path.exists() and shutil.which(TEX[name][0]):
            with_tex(path, *TEX[name], made)
    elif not path.exists():
        make, suffix, is_exported = OFFICE[name]
        (source := path.with_suffix(f".{suffix}")).write_bytes(make(made))
        if not is_exported:
            return made, source
        if shutil.which("soffice"):
            with_libreoffice(source)
    return made, path if path.exists() else None


def scanned(made, path):
    """Return every third sample, and what OCR reads in a picture of its page."""
    from inference_sidecar import repository  # the other setups need no model
    from inference_sidecar.batch import Batch
    from inference_sidecar.models.recogniser import Recogniser

    recogniser = Recogniser(repository.parameters_of(repository.read_config(repository.TEMPLATE / "ocr")))
    views = [View(at, 2000, [WHOLE], only_boxes=True) for at in range(0, len(made), SCANNED_EVERY)]
    outputs = (recogniser(Batch([jpeg]))[0] for _, jpeg in pages.pictures(File(path), "pdf", views))
    read = (recognised_in(output, view, PageLayout([])) for output, view in zip(outputs, views, strict=True))
    return made[::SCANNED_EVERY], [text_of(it.blocks) for it in read]


def judged(made, texts):
    """Yield each sample's kind, whether it was read exactly, the sample, and its reading."""
    checks = {"listings": samples.is_listing_in, "tables": samples.is_table_in, "prose": samples.is_prose_in}
    for (kind, value), text in zip(made, texts, strict=True):
        if kind != "formulas":
            yield kind, checks[kind](text, value), value, text
            continue
        found = re.findall(r"Then(.*?)holds", text, re.S) + [""] * len(value)
        for wanted, reading in zip(value, found, strict=False):
            yield kind, samples.is_formula_in(reading, wanted), wanted.latex, reading


def report(folder, seed, names=(*TEX, *OFFICE, PICTURES), is_verbose=False):
    print("| Typeset by | Formulas | Listings | Tables | Prose |\n|---|---|---|---|---|")
    all_right, all_counts = Counter(), Counter()

    def row(name, right, counts):
        cells = (f"{right[kind]} of {counts[kind]}" if counts[kind] else "" for kind in (*PAGES, "prose"))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    for name in names:
        made, path = typeset(next(iter(TEX)) if name == PICTURES else name, folder, seed)
        if not path:
            print(f"| {name}: not installed |")
            continue
        right, counts = Counter(), Counter()
        if name == PICTURES:
            made, texts = scanned(made, path)
        else:
            texts = [text_of(layout.blocks) for layout in pages.layouts(File(path), READERS[path.suffix])]
        for kind, is_right, wanted, reading in judged(made, texts):
            right[kind] += is_right
            counts[kind] += 1
            if is_verbose and not is_right:
                print(f"  {kind} {counts[kind]}: {wanted}\n    read as {reading!r}")
        row(name, right, counts)
        if name != PICTURES:
            all_right, all_counts = all_right + right, all_counts + counts
    row("All but pictures", all_right, all_counts)


async def run(_, folder, options):
    report(folder, options.seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality.typeset")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--only", nargs="*", default=[""], help="parts of the setups' names")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the typeset files here, and reuse them"
    )
    parser.add_argument("--verbose", action="store_true", help="print each sample that is misread")
    options = parser.parse_args()
    chosen = [name for name in (*TEX, *OFFICE, PICTURES) if any(part in name for part in options.only)]
    with TemporaryDirectory() as scratch:
        report(options.keep or Path(scratch), options.seed, chosen, options.verbose)
