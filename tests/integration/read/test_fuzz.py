"""Seeded mutations of good input. Each parser must read it or refuse it by name, and do nothing else.

FUZZ_ROUNDS and FUZZ_SEED make a longer or another run.
"""

import copy
import json
import os
import random
import re
from contextlib import suppress

import httpx
import pymupdf
import pytest
from lxml import etree

from inference_sidecar.contract import Model
from ingest_service.artemis.unpacking import Malformed, unpack
from ingest_service.domain import paging
from ingest_service.domain.errors import IngestError
from ingest_service.domain.unit import tenant_of, without_credentials
from ingest_service.infer import openai_format
from ingest_service.pipeline.passages import speech_passages
from ingest_service.pipeline.slides import written_passages
from ingest_service.read import pages
from ingest_service.read.deck.figures import views_to_read
from ingest_service.read.deck.slides import sections_of, slides_of
from ingest_service.read.file import File, Limits
from ingest_service.read.formats import transcript
from ingest_service.read.links import hls, youtube
from ingest_service.read.links.addresses import parse_link
from ingest_service.read.probe import Kind, probe
from ingest_service.read.recording import audio
from tests.support.markup_samples import notebook, web_page, web_slides
from tests.support.media import noise, pdf, recording, scanned, subtitles, wav
from tests.support.office import compound_file, handout, packed, parts_of, presentation

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 40))
SEED = os.environ.get("FUZZ_SEED", "1")
ONCE_FATAL = {"pdf": [613], "pptx": [55, 70], "docx": [98, 138], "variants": [67]}  # rounds of seed 1
ODD_TEXTS = [
    "",
    "0",
    "-1",
    "1e999",
    "nan",
    "9" * 30,
    "\n",
    "\r",
    '"',
    "-->",
    "<!--",
    "#",
    ",",
    ";",
    "[",
    "%",
    "\u2028",
    "é",
]
ODD_TAGS = [
    *b"<math> <mfrac> <mover> <mtable> <mfenced> <sub> <pre> <li> <td> <h3> <img> <svg> <dl> <q>".split(),
    *(b'<td colspan="99999999">', b'<ol start="x">', b'<img src="data:9:">', b"<section data-markdown>"),
]
ODD_VALUES = [None, True, -1, 2**70, 1e308, "", "x", "\ud800", [], [[]], {}, {"": None}]


def spliced(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at, other = (rng.randrange(min(len(content), rng.choice([200, len(content)])) + 1) for _ in range(2))
        inserted = rng.choice([rng.randbytes(2), rng.choice(ODD_TEXTS).encode(), content[other : other + 40]])
        content[at : at + rng.choice([0, 1, len(inserted), len(inserted), 30])] = inserted
    return bytes(content)


def renumbered(content, rng):
    """Keeps the syntax whole, and so gets deeper."""
    for _ in range(rng.randint(1, 4)):
        if numbers := list(re.finditer(rb"\d+", content)):
            number = rng.choice(numbers)
            content = content[: number.start()] + rng.choice(ODD_TEXTS[:6]).encode() + content[number.end() :]
    return content


def retyped(content, rng):
    return rng.choice([spliced, renumbered])(content, rng)


def retagged(content, rng):
    """Moves tags about, since most of a page's bytes are its picture."""
    tags = re.findall(rb"<[^<>]{1,80}>", content) + ODD_TAGS
    for _ in range(rng.randint(1, 6)):
        at = rng.choice([found.start() for found in re.finditer(rb"<|\n", content)])
        content = content[:at] + rng.choice(tags) + content[at:]
    return spliced(content, rng) if rng.random() < 0.3 else content


def revalued(content, rng):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from places(value[key])

    holder, key = rng.choice(list(places(document := json.loads(content))))
    holder[key] = rng.choice(ODD_VALUES)
    return json.dumps(document).encode() if rng.random() < 0.8 else spliced(content, rng)


def reworked(content, rng):
    """Changes an Office file's XML, or one of its pictures, or its archive."""
    parts = parts_of(content)
    name = rng.choice(
        [name for name in parts if re.search("slides/|presentation|document|chart|media/", name)]
    )
    if rng.random() < 0.1:
        return spliced(content, rng)
    if not name.endswith((".xml", ".rels")):
        return packed(parts | {name: spliced(parts[name], rng)})
    elements = list((root := etree.fromstring(parts[name])).iter())
    for element in rng.choices(elements, k=rng.randint(1, 4)):
        if element.attrib and rng.random() < 0.6:
            element.set(rng.choice(element.keys()), rng.choice(ODD_TEXTS))
        elif element.getparent() is not None and rng.random() < 0.6:
            element.getparent().remove(element)
        else:
            element.append(copy.deepcopy(rng.choice(elements)))
    return packed(parts | {name: etree.tostring(root)})


def unpacked_pdf(content):
    with pymupdf.open(stream=content) as document:
        document.set_page_labels([{"startpage": 0, "prefix": "A-", "style": "r", "firstpagenum": 1}])
        return document.tobytes(no_new_id=True)


def as_a_job_would(content, folder):
    (folder / "file").write_bytes(content)
    file = File(folder / "file", limits=Limits(max_hours=0.1), with_notes=True)
    (found,) = probe(file)
    if found.kind is Kind.TRANSCRIPT:
        speech_passages(next(transcript.read(file)).segments)
    elif found.kind is Kind.RECORDING:
        list(audio.windows(file) if found.has_sound else ())
        (folder / "deck").write_bytes(pdf("a", 1))
        list(pages.timeline(file, File(folder / "deck"), "pdf") if found.has_film else ())
    else:
        layouts = list(pages.layouts(file, found.format))
        list(map(written_passages, (slides_of if found.kind is Kind.DECK else sections_of)(layouts, {})))
        if not found.is_plain_text:
            list(pages.pictures(file, found.format, views_to_read(layouts, 100)))


def as_a_refused_file(content, folder):
    with pytest.raises(IngestError):
        as_a_job_would(content, folder)


def as_a_playlist(content, folder):
    link = httpx.URL("https://video.example/a/list")
    playlist = hls._parsed(link, content)
    if playlist.is_variant:
        [parse_link(uri, link) for uri in hls._renditions(link, playlist, with_film=True)]
    else:
        hls._checked_parts(link, playlist, Limits())


def as_a_link(content, folder):
    without_credentials(text := content.decode(errors="replace"))
    for parse in (tenant_of, lambda text: paging.position(text, (0,))):
        with suppress(IngestError):
            parse(text)
    youtube.video_id(parse_link(text))


def as_artemis_s_job(content, folder):
    (folder / "body").write_bytes(content)
    for job in unpack(folder / "body", is_claim=True):
        if isinstance(job, Malformed):
            json.dumps(job.problems, ensure_ascii=False).encode()


def as_an_endpoint_s_answer(content, folder):
    for model in Model:
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # as `outputs` promises
            openai_format.outputs(model, [bytes(32_000)], json.loads(content))


def as_json(value):
    return lambda: json.dumps(value).encode()


SPEECH = {"language": "en", "segments": [{"start": 1, "end": 2.5, "text": "Hello", "slideNumber": 2}]}
UNIT = {
    "courseId": 1,
    "lectureId": 2,
    "lectureUnitId": 3,
    "pdfFile": "JVBE",
    "courseName": "A",
    "transcription": SPEECH,
}
SETTINGS = {"artemisBaseUrl": "https://lms.example", "authenticationToken": "t", "variant": "default"}
ANSWER = SPEECH | {
    "text": "Hello",
    "data": [{"index": 0, "embedding": [1, 2]}],
    "choices": [{"message": {"content": "A"}}],
}
SEGMENTS = b"""#EXTM3U
#EXT-X-MEDIA-SEQUENCE:7
#EXT-X-MAP:URI="init",BYTERANGE="10@0"
#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0x01
#EXT-X-BYTERANGE:10@5
#EXTINF:4.5,
one.ts
#EXT-X-ENDLIST"""
VARIANTS = b"""#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",DEFAULT=YES,URI="sound"
#EXT-X-STREAM-INF:BANDWIDTH=100,RESOLUTION=640x480,AUDIO="a"
film"""
CASES = {
    "pdf": (lambda: unpacked_pdf(pdf("a", 2)), retyped, as_a_job_would),
    "scan": (lambda: scanned(pdf("a", 1)), retyped, as_a_job_would),
    "pptx": (presentation, reworked, as_a_job_would),
    "docx": (handout, reworked, as_a_job_would),
    "ole": (lambda: compound_file("Workbook"), spliced, as_a_refused_file),
    "markdown": (
        lambda: b"# One\n\n<!-- a note -->\nText 1\n\nTwo\n---\n- item\n```\ncode\n```\n",
        spliced,
        as_a_job_would,
    ),
    "notebook": (notebook, revalued, as_a_job_would),
    "html": (web_page, retagged, as_a_job_would),
    "reveal": (web_slides, retagged, as_a_job_would),
    "quarto": (
        lambda: b"---\ntitle: A\n---\n## B {.c}\n::: notes\n<div>\n<math><mi>x</mi></math></div>\n:::\n",
        retagged,
        as_a_job_would,
    ),
    "csv": (lambda: b'sep=;\nName;Year;Note\nA;1;"x; y"\nB;2;z\nC;3;\n', spliced, as_a_job_would),
    "srt": (lambda: subtitles((0, 1, "<i>One</i>"), (1, 2.5, "Two\nlines")), retyped, as_a_job_would),
    "vtt": (
        lambda: b"WEBVTT\n\nNOTE x\n\nid\n00:01.000 --> 00:02.000 line:0\n<v A>&#65;\n",
        retyped,
        as_a_job_would,
    ),
    "json": (as_json(SPEECH), revalued, as_a_job_would),
    "wav": (lambda: wav(0.5), spliced, as_a_job_would),
    "mp4": (lambda: recording(noise(1), "mp4", "aac", video=True), spliced, as_a_job_would),
    "mpegts": (lambda: recording(noise(1), "mpegts", "aac", video=True), spliced, as_a_job_would),
    "segments": (lambda: SEGMENTS, retyped, as_a_playlist),
    "variants": (lambda: VARIANTS, retyped, as_a_playlist),
    "link": (lambda: b"https://u:p@www.youtube.com:443/watch?v=abcdefghijk&t=1#x", retyped, as_a_link),
    "artemis": (
        as_json({"jobs": [{"pyrisLectureUnit": UNIT, "settings": SETTINGS}]}),
        revalued,
        as_artemis_s_job,
    ),
    "endpoint": (as_json(ANSWER), revalued, as_an_endpoint_s_answer),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", CASES)
def test_a_mutated_input_is_read_or_refused_by_name(kind, tmp_path):
    make, mutated, parse = CASES[kind]
    good, crashes, read = make(), {}, 0
    parse(good, tmp_path)
    for round in [*range(ROUNDS), *ONCE_FATAL.get(kind, ())]:
        try:
            parse(mutated(good, random.Random(f"{SEED} {kind} {round}")), tmp_path)
            read += 1
        except IngestError:
            pass
        except Exception as error:
            crashes.setdefault(repr(error)[:100], round)

    assert crashes == {}
    assert read, "every mutation was refused at once, so little was tried"
