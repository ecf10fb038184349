"""What a job has done so far, and how much is left."""

from dataclasses import dataclass, field
from enum import StrEnum

# Each stage, and the unit in which its progress is counted.
STAGES = {
    "wait": "model server",
    "download": "MB",
    "load": "models",
    "read": "pages",
    "ocr": "pages",
    "describe": "pages",
    "transcribe": "seconds",
    "align": "seconds",
    "summarise": "slides",
    "embed": "passages",
    "publish": "passages",
}
# A job with more sound than this left to transcribe is long, and short ones need not wait for it.
LONG_AUDIO_SECONDS = 120
PREVIEW_PIXELS = 800  # of a page's picture


@dataclass
class Interval:
    start: float
    end: float | None = None


@dataclass
class Progress:
    done: int = 0
    total: int = 0
    intervals: list[Interval] = field(default_factory=list)  # a stage can be at work several times

    @property
    def seconds(self) -> float:
        return sum(it.end - it.start for it in self.intervals if it.end)


@dataclass(frozen=True)
class Size:
    """How much work a job is for the models."""

    pages: int = 0
    audio_seconds: int = 0

    @property
    def is_long(self) -> bool:
        return self.audio_seconds > LONG_AUDIO_SECONDS


@dataclass(frozen=True)
class DeckFile:
    sha256: str
    format: str
    pages: int


class Role(StrEnum):
    """A unit has at most one file of each."""

    DECK = "deck"  # or a document
    RECORDING = "recording"
    TRANSCRIPT = "transcript"


@dataclass(frozen=True)
class StoredFile:
    role: Role
    name: str
    sha256: str
    with_notes: bool = False
    is_locked: bool = False
    has_film: bool = False
    film_sha256: str = ""


@dataclass
class Inputs:
    computed: int = 0
    reused: int = 0


@dataclass
class Tokens:
    read: int
    written: int
    # Prices of a million tokens.
    input_cost: float
    output_cost: float


@dataclass
class Report:
    size: Size = Size()
    deck: DeckFile | None = None
    files: list[StoredFile] = field(default_factory=list)  # not of a reread, which opens only the deck
    stages: dict[str, Progress] = field(default_factory=dict)
    seconds_run: float = 0  # by attempts that have ended in good order
    model_calls: int = 0
    reused: int = 0
    inputs: dict[str, Inputs] = field(default_factory=dict)  # by model, in the latest attempt
    unchanged: bool = False
    warnings: list[str] = field(default_factory=list)
    tokens: dict[str, Tokens] = field(default_factory=dict)  # by endpoint model
    display_numbers: list[int] = field(default_factory=list)  # the citation number of each page

    def count(self, model: str, computed: int = 0, reused: int = 0) -> None:
        inputs = self.inputs.setdefault(model, Inputs())
        inputs.computed, inputs.reused = inputs.computed + computed, inputs.reused + reused
        self.model_calls, self.reused = self.model_calls + computed, self.reused + reused

    @property
    def left(self) -> Size:
        """Estimate the remaining work. It is at least one page, since every job needs a sidecar."""

        def share_left(*names: str) -> float:
            begun = (self.stages[name] for name in names if name in self.stages)
            return max((1 - it.done / it.total for it in begun if it.total), default=1)

        pages = round(self.size.pages * share_left("ocr", "describe", "summarise", "embed"))
        return Size(max(1, pages), round(self.size.audio_seconds * share_left("transcribe")))
