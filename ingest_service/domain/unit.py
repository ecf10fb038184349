"""A unit's name, and the settings that outlive its content."""

import itertools
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from urllib.parse import urlsplit

from ingest_service.domain.errors import IngestError, Reason, invalid

MAX_URL_CHARACTERS = 500
MAX_TEXT = 50_000
MAX_PAGE = 100_000
LAST_SECOND = 253_402_300_799  # the end of the year 9999


def tenant_of(base_url: str) -> str:
    """Normalise an installation's address, or raise if it is none."""
    try:
        parts = urlsplit(base_url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if (
        not usable
        or len(base_url) > MAX_URL_CHARACTERS
        or not base_url.isprintable()
        or any(mark in base_url for mark in " ?#")
        or "@" in parts.netloc
    ):
        raise invalid("base_url must be an installation's address, such as https://lms.example.")
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def is_tenant(base_url: str | None, tenant: str) -> bool:
    try:
        return base_url == tenant or tenant_of(base_url or "") == tenant
    except IngestError:
        return False


def without_credentials(link: str) -> str:
    """Remove a link's user and query, which may be a signature. YouTube's video id is kept."""
    video = re.search(r"[?&](v=[\w-]{11})(?![^&#])", link)
    bare = re.sub("//[^/]*@", "//", re.split("[?#]", link)[0], count=1)
    return f"{bare}?{video[1]}" if video else bare


def unused_ids(taken: Collection[int]) -> Iterator[int]:
    """Yield the ids that new units get, lowest first."""
    return (id for id in itertools.count(1) if id not in taken)


@dataclass(frozen=True)
class UnitKey:
    """A lecture unit or, with `is_faq`, an FAQ: both are locked, published and searched alike."""

    base_url: str  # as the caller spelt it, since other readers of the index compare it exactly
    course_id: int
    lecture_id: int
    unit_id: int
    is_faq: bool = False

    @cached_property
    def tenant(self) -> str:
        return tenant_of(self.base_url)

    @property
    def ids(self) -> tuple[int, int, int]:
        return self.course_id, self.lecture_id, self.unit_id

    @cached_property
    def key(self) -> str:
        return json.dumps([self.tenant, *self.ids, self.is_faq])


def no_content(unit: UnitKey) -> IngestError:
    return IngestError(
        Reason.UNIT_NOT_FOUND,
        f"Course {unit.course_id}, lecture {unit.lecture_id}, unit {unit.unit_id} "
        f"of {unit.tenant} has no content. Ingest it first.",
    )


@dataclass(frozen=True)
class Scope:
    """Some of a tenant's units. An id of 0 matches all."""

    tenant: str
    course_id: int = 0
    lecture_id: int = 0
    unit_id: int = 0


@dataclass(frozen=True)
class Metadata:
    course_name: str = ""
    course_description: str = ""
    lecture_name: str = ""
    unit_name: str = ""
    unit_link: str = ""
    video_link: str = ""

    def over(self, other: "Metadata") -> "Metadata":
        """Return these names, with the empty ones taken from `other`."""
        return replace(other, **{name: value for name, value in asdict(self).items() if value})


@dataclass(frozen=True)
class HiddenElsewhere:
    """A hidden slide of a deck that is not live. The live speech may still be about it."""

    page: int
    citation_number: int | None  # None if that deck has not been read
    until: float


@dataclass(frozen=True)
class Visibility:
    """When a unit and its slides, by physical page, become readable. In epoch seconds; 0 means now."""

    release_at: float = 0
    slides: dict[int, float] = field(default_factory=dict)
    # These two are worked out by `Hiding`. A page is withheld if it may be a slide that the next deck hides.
    withheld: dict[int, float] = field(default_factory=dict)
    elsewhere: list[HiddenElsewhere] = field(default_factory=list)

    @property
    def pages(self) -> dict[int, float]:
        """Return the time of each page that is named or withheld."""
        return self.slides | {page: max(it, self.slides.get(page, 0)) for page, it in self.withheld.items()}


@dataclass(frozen=True)
class VisibilityChange:
    release_at: float | None = None  # None keeps the stored one
    slides: dict[int, float] = field(default_factory=dict)
    shows_all: bool = False  # first forget every hidden slide, also of other versions of the deck


@dataclass(frozen=True)
class UnitSettings:
    """A unit's names and visibility. None means never set, so that a shared index can still supply it."""

    metadata: Metadata | None = None
    visibility: Visibility | None = None

    @property
    def names(self) -> Metadata:
        return self.metadata or Metadata()

    @property
    def times(self) -> Visibility:
        return self.visibility or Visibility()
