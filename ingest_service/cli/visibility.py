"""The commands `hide`, `unhide` and `release`."""

import sys
from argparse import Namespace
from typing import Any

from ingest_service.cli import text
from ingest_service.cli.client import Client, Refusal, run_command
from ingest_service.domain.unit import LAST_SECOND, MAX_PAGE
from lecture_ingest.v1 import ingest_pb2 as pb


def run(options: Namespace) -> int:
    return run_command(options, {"hide": hide, "unhide": unhide, "release": release}[options.command])


def hide(client: Client) -> int:
    until = {"seconds": client.options.until or LAST_SECOND}
    if not client.options.pages:
        return _update(client, release_time=until)
    slides = [{"page_number": page, "hidden_until": until} for page in _pages(client.options.pages)]
    return _update(client, slides=slides, keep_release_time=True)


def unhide(client: Client) -> int:
    options = client.options
    if bool(options.pages) == options.all:
        raise Refusal(
            "INVALID_REQUEST", "Give either pages or --all. `release` makes a hidden unit readable."
        )
    slides = [{"page_number": page} for page in _pages(options.pages)]
    return _update(client, slides=slides, unhide_all=options.all, keep_release_time=True)


def release(client: Client) -> int:
    return _update(client, release_time={"seconds": client.options.at or 0})


def _pages(arguments: list[str]) -> list[int]:
    """Parse pages such as `3`, `5-7` and `3,5`."""
    pages: list[int] = []
    for part in (part for it in arguments for part in it.strip(", ").split(",")):
        first, last = part.partition("-")[::2] if "-" in part else (part, part)
        if not (first.isdecimal() and last.isdecimal() and 0 < int(first) <= int(last) <= MAX_PAGE):
            raise Refusal("INVALID_REQUEST", f"{part!r} is not a page or a range of pages, such as 3 or 5-7.")
        pages += range(int(first), int(last) + 1)
    return pages


def _update(client: Client, **fields: Any) -> int:
    request = pb.UpdateUnitVisibilityRequest(unit=client.place, **fields)
    settings = client.call("UpdateUnitVisibility", request)
    client.print(settings, text.visibility(request.unit, settings))
    for warning in settings.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    return 0
