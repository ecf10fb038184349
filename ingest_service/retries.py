"""The one way to try something again, and the pauses for each kind of wait."""

import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

T = TypeVar("T")

# Each pause is twice the one before, up to a maximum.
FOR_LOCK = tenacity.wait_exponential(0.005, max=0.05)  # its holder is about to finish
FOR_STORE = tenacity.wait_exponential(0.1, max=1)  # the ledger or the index
FOR_SERVER = tenacity.wait_exponential(0.2, max=5)  # a model or a download


async def retry(
    call: Callable[[], Awaitable[T]],
    on: type[Exception] | tuple[type[Exception], ...] | Callable[[BaseException], bool],
    pauses: tenacity.wait_exponential,
    *,
    tries: int | None = None,
    seconds: float = math.inf,
) -> T:
    """Repeat `call` while it raises an error that `on` selects, and raise the last one at the limit.

    Without `tries` or `seconds`, only cancellation ends the wait, so the caller needs a deadline.
    """
    limit = tenacity.stop_after_attempt(tries) if tries else tenacity.stop_never
    selected = (
        tenacity.retry_if_exception_type(on)
        if isinstance(on, type | tuple)
        else tenacity.retry_if_exception(on)
    )
    retrying = tenacity.AsyncRetrying(
        retry=selected, wait=pauses, stop=limit | tenacity.stop_after_delay(seconds), reraise=True
    )

    async def attempt() -> T:  # tenacity awaits only what is declared `async`, which a lambda is not
        return await call()

    return await retrying(attempt)
