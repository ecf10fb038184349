"""The real OCR models, without Triton."""

import itertools
import json

import pymupdf
import pytest

from inference_sidecar import repository
from inference_sidecar.batch import Batch
from inference_sidecar.models.recogniser import Recogniser
from tests.support.media import scanned, written

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser(repository.parameters_of(repository.read_config(repository.TEMPLATE / "ocr")))


SCAN = written("Übung zur Größe\nEvery node holds hundreds of keys\nA lookup reads one page per level")


def scan(turn):
    return pymupdf.open(stream=scanned(SCAN, turn))[0].get_pixmap(dpi=200).tobytes("jpeg")


@pytest.mark.parametrize("turn", [0, 3, 90, 180, 270])
def test_a_scan_is_read_whichever_way_it_lies(recogniser, turn):
    lines = sorted(json.loads(recogniser(Batch([scan(turn)]))[0]), key=lambda line: line["box"][1])

    assert [line["text"] for line in lines] == pymupdf.open(stream=SCAN)[0].get_text().splitlines()


def test_a_cancelled_scan_stops_and_spares_the_next(recogniser, monkeypatch):
    monkeypatch.setattr("inference_sidecar.batch.POLL_SECONDS", 0)
    polls = itertools.count()
    results = recogniser(Batch([scan(0), scan(90)], lambda: {0} if next(polls) > 3 else set()))

    assert results == {1: recogniser(Batch([scan(90)]))[0]}
