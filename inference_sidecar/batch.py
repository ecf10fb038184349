"""One batch of inputs, and the points at which its cancelled rows stop."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

T = TypeVar("T")

# Asking Triton about a request crosses a process boundary, so not every layer may do it.
POLL_SECONDS = 0.004

_running: ContextVar["Batch | None"] = ContextVar("running_batch", default=None)


class Interrupted(Exception):
    """Unwinds a computation that nobody waits for any more."""


class Batch:
    """Inputs by row number. `cancelled` names the rows whose callers have left."""

    def __init__(
        self,
        inputs: Sequence[bytes],
        cancelled: Callable[[], set[int]] = set,
        on_dropped: Callable[[set[int]], None] = lambda rows: None,
    ) -> None:
        self.inputs = inputs
        self._ask_cancelled = cancelled
        self._on_dropped = on_dropped
        self._cancelled: set[int] = set()
        self._computing: Sequence[int] = ()
        self._stop_when: Callable[[Iterable[bool]], bool] = any
        self._polled_at = 0.0
        self._rows: Sequence[int] = range(len(inputs))

    def live(self, rows: Iterable[int] | None = None) -> list[int]:
        """Those of `rows` (default: all) that are still wanted."""
        self._poll()
        rows = self._rows if rows is None else rows
        return [row for row in rows if row not in self._cancelled]

    @contextmanager
    def only(self, rows: Sequence[int]) -> Iterator[None]:
        """Within the block, the batch consists of these rows."""
        everything, self._rows = self._rows, rows
        try:
            yield
        finally:
            self._rows = everything

    def attempt(self, rows: Iterable[int], work: Callable[[list[int]], T]) -> T | None:
        """Run `work` on the live rows, starting over without any that is cancelled meanwhile."""
        while rows := self.live(rows):
            try:
                with self.computing(rows, stop_when=any):
                    return work(rows)
            except Interrupted:
                continue
        return None

    @contextmanager
    def computing(self, rows: Sequence[int], stop_when: Callable[[Iterable[bool]], bool]) -> Iterator[None]:
        """Within the block, `checkpoint` raises once `any` or `all` of the rows are cancelled."""
        self._computing, self._stop_when = rows, stop_when
        token = _running.set(self)
        try:
            yield
        finally:
            _running.reset(token)
            self._computing = ()

    def _poll(self) -> None:
        self._polled_at = time.monotonic()
        self._cancelled = self._ask_cancelled()
        self._on_dropped(self._cancelled.difference(self._computing))

    def _check(self) -> None:
        if time.monotonic() - self._polled_at >= POLL_SECONDS:
            self._poll()
        if self._cancelled and self._stop_when(row in self._cancelled for row in self._computing):
            raise Interrupted


def checkpoint(*_hook_arguments: object) -> None:
    """Give the running batch a chance to stop. Fits torch's forward pre-hooks."""
    if batch := _running.get():
        batch._check()


@contextmanager
def uninterruptible() -> Iterator[None]:
    token = _running.set(None)
    try:
        yield
    finally:
        _running.reset(token)


class BatchModel(Protocol):
    """A model as the Triton adapter sees it. Cancelled rows may be missing from the result."""

    def __init__(self, parameters: Mapping[str, str]) -> None: ...

    def __call__(self, batch: Batch) -> dict[int, bytes]: ...
