"""A Jupyter notebook to sections: its Markdown, its code, its short outputs and its pictures."""

import re
from collections.abc import Container, Iterator
from contextlib import AbstractContextManager
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, ValidationError

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.document import markdown
from ingest_service.read.document.characters import typed
from ingest_service.read.document.layout import Block, BlockKind, Line, PageLayout
from ingest_service.read.file import File
from ingest_service.read.formats import markup
from ingest_service.read.formats.base import Draws, Paint
from ingest_service.read.formats.decoding import decoded

HAS_PAGES = False
OUTPUT_LINES, OUTPUT_CHARACTERS = 20, 1500
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "png", "jpeg")  # the last two are of version 3
OBJECT = re.compile(
    r"\[?<[\w.]+[ :].*>\]?|<[\w.]+>|Text\(.*\)", re.S
)  # what Python says of a plot or a widget
ATTACHMENT = re.compile(r"!\[[^\]\n]{0,300}\]\(attachment:[^)\n]{0,300}\)")


def _joined(value: Any) -> Any:
    return "".join(map(str, value)) if isinstance(value, list) else value or ""


Text = Annotated[str, BeforeValidator(_joined)]


class _Cell(BaseModel):
    cell_type: str
    source: Text = Field("", validation_alias=AliasChoices("source", "input"))
    level: int = Field(0, ge=0, le=6)  # of a heading, in version 3
    outputs: list[dict[str, Any]] = []
    attachments: dict[str, dict[str, Any]] | None = None
    slide_type: Any = Field("", validation_alias=AliasPath("metadata", "slideshow", "slide_type"))


class _Notebook(BaseModel):
    cells: list[_Cell] = Field(validation_alias=AliasChoices("cells", AliasPath("worksheets", 0, "cells")))
    language: Text = Field(
        "",
        validation_alias=AliasChoices(
            AliasPath("metadata", "language_info", "name"), AliasPath("metadata", "kernelspec", "language")
        ),
    )


def draws(file: File) -> Draws:
    return Draws.PICTURES


def layouts(file: File, known: Container[str] = ()) -> Iterator[PageLayout]:
    return (layout for layout, _ in markup.sections_of(_parts(file), file))


def painter(file: File) -> AbstractContextManager[Paint]:
    return markup.painter_of(_parts(file), file)


def _parts(file: File) -> Iterator[markup.Part]:
    try:
        notebook = _Notebook.model_validate_json(decoded(file))
    except ValidationError as errors:
        first = errors.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or 'JSON'}: {first['msg']}"
        raise IngestError(
            Reason.SOURCE_DAMAGED, f"is not a valid notebook ({cause}). Save it again."
        ) from None
    for cell in notebook.cells:
        if cell.slide_type == "notes" and not file.with_notes:
            continue
        if cell.cell_type == "code":
            yield _fenced(cell.source, re.sub(r"[^\w+#]", "", notebook.language.lower()))
        else:
            yield "#" * cell.level + " " * bool(cell.level) + ATTACHMENT.sub("", cell.source)
        for bundle in (cell.attachments or {}).values():
            yield from _shown(bundle)
        yield from _outputs(cell.outputs)


def _fenced(code: str, language: str = "") -> str:
    lines = [Line(line) for line in markup.EMBEDDED.sub("", code).strip("\n").split("\n")]
    return markdown.text_of([Block(BlockKind.CODE, lines, language=language)]) if code.strip() else ""


def _outputs(outputs: list[dict[str, Any]]) -> Iterator[markup.Part]:
    """Yield what a cell printed and showed, but for warnings and tracebacks."""
    streams = (it for it in outputs if it.get("output_type") == "stream")
    printed = "".join(
        str(_joined(it.get("text"))) for it in streams if "stderr" not in (it.get("name"), it.get("stream"))
    )
    yield _shortened(printed)
    for output in outputs:
        if "ename" in output:
            yield _shortened(f"{output['ename']}: {output.get('evalue', '')}")
        elif output.get("output_type") != "stream":
            yield from _shown(output["data"] if isinstance(output.get("data"), dict) else output)


def _shown(bundle: dict[str, Any]) -> Iterator[markup.Part]:
    """Yield the best of the forms in which something is shown."""

    def first(*types: str) -> str:
        return next((str(_joined(bundle[it])) for it in types if it in bundle), "")

    written, plain = first("text/markdown", "text/latex", "latex"), first("text/plain", "text").strip()
    if 0 < len(written) <= OUTPUT_CHARACTERS:
        yield written
    elif picture := first(*PICTURE_TYPES):
        yield markup.decoded(picture)
    elif not OBJECT.fullmatch(plain):
        yield _shortened(plain)


def _shortened(output: str) -> str:
    """Fence the start of an output. Of a line that a progress bar rewrote, only its last state counts."""
    lines = [typed(line.rstrip("\r").rpartition("\r")[2]) for line in output.strip("\n").split("\n")]
    start = "\n".join(lines[:OUTPUT_LINES])
    if len(start) > OUTPUT_CHARACTERS:
        start = start[:OUTPUT_CHARACTERS].rpartition("\n")[0]
    return _fenced(start + "\n..." * bool(start and start != "\n".join(lines)))
