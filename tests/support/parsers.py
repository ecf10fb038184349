"""Parsers that misbehave, in a module that a parser process can import quickly."""

import os
import signal
import sys
from itertools import chain


def spin():
    yield os.getpid()
    while True:
        pass


def crash():
    yield os.getpid()
    os.kill(os.getpid(), signal.SIGKILL)


def hoard():
    yield len(bytearray(5 << 30))


def imported_for(file):
    """Which modules opening, reading and drawing a PDF import anew."""
    before = set(sys.modules)
    from ingest_service.read import pages, probe
    from ingest_service.read.document.layout import View

    list(chain(probe.probe(file), pages.layouts(file, "pdf"), pages.pictures(file, "pdf", [View(0, 64, [])])))
    yield set(sys.modules) - before
