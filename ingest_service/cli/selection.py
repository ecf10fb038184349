"""Chooses the files of a course's folder that become units, and says why it skips the others."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ingest_service.cli.naming import normalised
from ingest_service.read import suffixes

# Hidden files, Office's locks, and what tools put into a folder.
UNSEEN = re.compile(
    r"\.|~\$|(?:__MACOSX|__pycache__|node_modules|site_libs|site-packages|_includes|_layouts)$"
)
PRIVATE = re.compile(
    r"(?:(?<!re)(?<!dis)(?<!ab)solutions?|(?<![a-z])(?:solns?|sols?|solved|answers|answer.?keys?|lsg)"
    r"|(?<!auf)(?<!ab)l(?:ö|oe|o)sung(?:en|s(?:vorschl(?:ag|äge|aege)|blatt|skizzen?|hinweise?))?"
    r"|(?<![a-z])(?:marks|marking|grades|gradebook|noten(?:liste|spiegel)?|punkte(?:liste)?|bewertung(?:en)?)"
    r"|exam.?results|(?:klausur|pr(?:ü|ue)fungs).?(?:ergebnisse|noten))(?![a-z])"
)
HOUSEKEEPING = re.compile(
    r"(?:licen[cs]e|copying|requirements|cmakelists|changelog|contributing|code_of_conduct)\b"
)
WEB_PAGES, WEB_SOURCES = (".html", ".htm"), (".ipynb", ".qmd", ".rmd", ".md")
SOLUTION = "its name says solution or marks"
UNKNOWN = "it is of no kind that is read"


@dataclass
class Selection:
    units: dict[str, list[Path]] = field(default_factory=dict)  # by name, each with its main file first
    skipped: dict[Path, str] = field(default_factory=dict)  # with the reason
    names: set[str] = field(default_factory=set)  # that any file gives, skipped or not
    is_complete: bool = True  # every folder could be read


def selection_in(folder: Path, included: Sequence[str] = (), excluded: Sequence[str] = ()) -> Selection:
    """Group the files into units. Names begin with the folder's, since many hold a `slides.pdf`."""
    found, by_name = Selection(), defaultdict(list)

    def unreadable(error: OSError) -> None:
        found.skipped[Path(error.filename)], found.is_complete = str(error.strerror), False

    for parent, folders, files in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not UNSEEN.match(name))
        for path in (Path(parent, name) for name in sorted(files) if not UNSEEN.match(name)):
            name = normalised(path.relative_to(folder.parent).with_suffix("").as_posix())
            found.names |= {name, name + path.suffix}
            if why := _objection(normalised(path.relative_to(folder).as_posix()), included, excluded):
                found.skipped[path] = why
            else:
                by_name[name].append(path)
    for name in sorted(
        by_name, key=lambda it: re.sub(r"\d+", lambda digits: digits[0].zfill(20), it.lower())
    ):
        _group(name, by_name[name], found)
    return found


def _says_private(name: str) -> bool:
    return bool(PRIVATE.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _matches(pattern: str, path: str) -> bool:
    """Match a pattern with a file's name, its path, or any of its folders."""
    parts, pattern = path.lower().split("/"), normalised(pattern).lower().removeprefix("./").rstrip("/")
    paths = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
    return any(fnmatchcase(it, pattern) for it in (*parts, *paths))


def _objection(path: str, included: Sequence[str], excluded: Sequence[str]) -> str:
    name = path.rpartition("/")[2].lower()
    suffix = Path(name).suffix
    wishes = [pattern for pattern in included if _matches(pattern, path)]
    if any(_matches(pattern, path) for pattern in excluded):
        return "it is excluded"
    is_taken = suffix in (*suffixes.DECKS, *suffixes.DOCUMENTS, *suffixes.RECORDINGS, *suffixes.TRANSCRIPTS)
    # Whoever includes `*.py` does not mean solution.py.
    if (is_taken or wishes) and _says_private(path) and not any(map(_says_private, wishes)):
        return SOLUTION
    if wishes:
        return ""
    if suffix in suffixes.TABLES:
        return "it is a table"
    if suffixes.code_language(name):
        return "it is code"
    if is_taken and suffix in (".md", ".txt", ".rst") and HOUSEKEEPING.match(name):
        return "it is about the repository"
    return "" if is_taken else UNKNOWN


def _group(name: str, paths: list[Path], found: Selection) -> None:
    """Make units of the files that share a name. The first takes the recording and the transcript."""

    def of_kind(kind: tuple[str, ...]) -> list[Path]:
        return [path for suffix in kind for path in paths if path.suffix.lower() == suffix]

    decks, recordings, transcripts = map(of_kind, (suffixes.DECKS, suffixes.RECORDINGS, suffixes.TRANSCRIPTS))
    documents = of_kind(suffixes.DOCUMENTS)
    documents += [path for path in paths if path not in {*decks, *documents, *recordings, *transcripts}]
    # An exported page is what students get: it has the outputs, and lacks what its source keeps to itself.
    if pages := of_kind(WEB_PAGES):
        found.skipped |= dict.fromkeys(of_kind(WEB_SOURCES), f"its unit is made from {pages[0].name}")
    written = decks[:1] + [path for path in documents if path not in found.skipped]
    found.units[name] = first = written[:1] + recordings[:1] + transcripts[:1]
    found.units |= {name + path.suffix: [path] for path in written[1:]}
    for kind in (decks, recordings, transcripts):
        found.skipped |= dict.fromkeys(kind[1:], f"its unit is made from {first[0].name}")
