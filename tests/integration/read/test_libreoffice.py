"""How a PPTX is drawn, with LibreOffice and without, and the formats that only LibreOffice opens."""

import asyncio
import io
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pptx
import psutil
import pytest
from lxml import etree
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.util import Cm

from ingest_service.domain.errors import IngestError
from ingest_service.read import pages
from ingest_service.read.deck.slides import sections_of, slides_of
from ingest_service.read.deck.warnings import warnings_about
from ingest_service.read.file import File, Limits
from ingest_service.read.formats import powerpoint
from ingest_service.read.formats.office import libreoffice
from ingest_service.read.probe import Kind, probe
from ingest_service.read.processes import in_process
from tests.support.film import Studio, film
from tests.support.media import subtitles
from tests.support.office import handout, packed, parts_of, photo, presentation, saved
from tests.support.processes import until

WITH = Limits(step_seconds=120, libreoffice="soffice")
needs_it = pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
ANSWER = "twenty-two"


def written(slide, text=ANSWER, top=8):
    box = slide.shapes.add_textbox(Cm(2), Cm(top), Cm(16), Cm(1.2))
    box.text = text
    return box.text_frame.paragraphs[0].runs[0].font


def cover(slide, top=7.8):
    return slide.shapes.add_shape(MSO_SHAPE.RECTANGLE, Cm(1), Cm(top), Cm(22), Cm(1.5))


def with_alpha(fill, alpha):
    fill.solid()
    fill.fore_color.rgb = RGBColor(0, 0, 200)
    colour = fill._xPr.find(".//{*}srgbClr")
    etree.SubElement(colour, colour.tag.replace("srgbClr", "alpha"), val=str(alpha))


def covered_line(slide):
    slide.shapes.add_textbox(Cm(2), Cm(5), Cm(16), Cm(9)).text = f"Think first\n\n\n\n{ANSWER}"
    cover(slide)


def covered_chart(slide):
    (data := CategoryChartData()).categories = [ANSWER]
    data.add_series("Port", [22])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, Cm(2), Cm(8), Cm(9), Cm(1), data)
    cover(slide)


def coloured(slide, colour, ground=None):
    if ground:
        (fill := slide.background.fill).solid()
        fill.fore_color.rgb = ground
    setattr(written(slide).color, "rgb" if isinstance(colour, RGBColor) else "theme_color", colour)


def revealed(slide):
    written(slide)
    timing = etree.SubElement(slide.element, slide.element.tag.replace("}sld", "}timing"))
    etree.SubElement(timing, timing.tag.replace("timing", "spTgt"), spid=str(cover(slide).shape_id))


BLACK, WHITE = RGBColor(0, 0, 0), RGBColor(255, 255, 255)
UNSEEN = {
    "under a shape": lambda slide: (written(slide), cover(slide)),
    "under a picture": lambda it: (written(it), it.shapes.add_picture(photo(), Cm(1), Cm(7), Cm(20), Cm(3))),
    "one line under a shape": covered_line,
    "a chart under a shape": covered_chart,
    "white on white": lambda slide: coloured(slide, WHITE),
    "in the theme's background colour": lambda slide: coloured(slide, MSO_THEME_COLOR.BACKGROUND_1),
    "black on black": lambda slide: coloured(slide, BLACK, BLACK),
    "without a fill": lambda slide: written(slide).fill.background(),
    "transparent": lambda slide: with_alpha(written(slide).fill, 0),
}
SEEN = {
    "on a shape": lambda slide: (cover(slide), coloured(slide, WHITE)),
    "white on black": lambda slide: coloured(slide, WHITE, BLACK),
    "under a tinted shape": lambda slide: (written(slide), with_alpha(cover(slide).fill, 30_000)),
    "under a frame": lambda slide: (written(slide), cover(slide).fill.background()),
    "beside a shape": lambda slide: (written(slide), cover(slide, top=12)),
    "uncovered by an animation": revealed,
}


def diagram(slide):
    for at in range(9):
        slide.shapes.add_shape(MSO_SHAPE.OVAL, Cm(3 + 2 * at), Cm(6 + at), Cm(2), Cm(2))


SLIDES = {"hidden": lambda slide: slide.element.set("show", "0"), **UNSEEN, **SEEN, "diagram": diagram}


def quiz():
    deck = pptx.Presentation()
    for title, draw in SLIDES.items():
        (slide := deck.slides.add_slide(deck.slide_layouts[5])).shapes.title.text = title
        slide.shapes.title.text_frame.paragraphs[0].runs[0].font.color.rgb = RGBColor(200, 0, 0)
        draw(slide)
    return saved(deck)


def prepared(folder, content, limits):
    (folder / "file").write_bytes(content)
    (found,) = probe(file := File(folder / "file", limits=limits))
    return replace(file, conversions=next(pages.conversions(file, found.format))), found


@pytest.fixture(
    scope="module", params=[pytest.param(WITH, marks=needs_it), Limits()], ids=["with", "without"]
)
def deck(request, tmp_path_factory):
    file, _ = prepared(tmp_path_factory.mktemp("quiz"), quiz(), request.param)
    layouts = list(powerpoint.layouts(file))
    return file, dict(zip(SLIDES, zip(layouts, slides_of(layouts, {}), strict=True), strict=True))


@pytest.mark.parametrize("how", [*UNSEEN, *SEEN])
def test_a_slide_s_text_is_what_its_audience_sees(deck, how):
    layout, slide = deck[1][how]
    words = slide.page.text.removeprefix(f"# {how}").split()

    assert words == ([ANSWER] if how in SEEN else ["Think", "first"] * (how == "one line under a shape"))
    assert (layout.has_unseen_text, layout.is_sketched) == (how in UNSEEN, False)


def test_every_slide_has_its_own_picture_but_a_hidden_one(deck):
    file, slides = deck
    drawn = [Image.open(io.BytesIO(it)) for it in pages.previews(file, "powerpoint", range(len(slides)), 300)]

    assert [picture.getcolors(1) is None for picture in drawn] == [False] + [True] * (len(slides) - 1)
    if file.limits.libreoffice:
        is_dark = [
            title for title, it in zip(SLIDES, drawn, strict=True) if it.getpixel((5, 200)) == (0, 0, 0)
        ]
        assert (is_dark, slides["diagram"][1].has_figure) == (["black on black", "white on black"], True)


@needs_it
async def test_a_presentation_is_matched_with_a_video_around_its_hidden_slide(start, tmp_path):
    api = await start(libreoffice="soffice", read_seconds=120)
    file, _ = prepared(tmp_path, presentation(), WITH)
    film(
        str(tmp_path / "film"),
        Studio(file.conversions["pdf"], "plain", size=(960, 540)),
        [(3, 6), (1, 6)],
        rate=1,
    )
    await api.publish(
        presentation(), (tmp_path / "film").read_bytes(), subtitles((1, 4, "One"), (8, 11, "Two"))
    )
    stored = await api.unit()

    assert ([it.page_number for it in stored.transcript], stored.aligned_by_meaning) == ([4, 1], False)
    assert "| LoRa | 10 km |" in stored.pages[0].text


@needs_it
@pytest.mark.parametrize("suffix", ["ppt", "odp", "doc", "odt", "rtf"])
def test_older_and_open_formats_are_read_like_their_successors(tmp_path, suffix):
    is_deck = suffix in ("ppt", "odp")
    source = (presentation(), powerpoint.FILTER) if is_deck else (handout(), "MS Word 2007 XML")
    (tmp_path / "file").write_bytes(content := libreoffice.converted(*source, suffix, WITH))
    file = File(tmp_path / "file", limits=WITH)
    file = replace(file, conversions=next(pages.conversions(file, "powerpoint" if is_deck else "word")))
    (found,) = probe(file)
    texts = [
        it.page.text
        for it in (slides_of if is_deck else sections_of)(list(pages.layouts(file, found.format)), {})
    ]

    assert found.kind is (Kind.DECK if is_deck else Kind.DOCUMENT)
    assert "secret" not in str(texts)
    if is_deck:
        assert ("Radios" in texts[0], "| LoRa | 10 km |" in texts[0], texts[2]) == (True, True, "")
    else:
        assert (texts[0], texts[-1].split("\n")[0]) == ("# Ducks\n\nThey swim.", "## Food")
        # LibreOffice writes a DOC's last table wrongly if nothing follows it.
        assert "| Berries | 150 |" in texts[-1] or suffix == "doc"
    with pytest.raises(IngestError, match="needs LibreOffice"):
        prepared(tmp_path, content, Limits())


def linking(*addresses):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    for at, address in enumerate(addresses):
        blip = slide.shapes.add_picture(photo(), Cm(1 + 12 * at), Cm(2), Cm(11)).element.find(".//{*}blip")
        (name,) = blip.attrib
        blip.attrib.clear()
        blip.set(name.replace("embed", "link"), slide.part.relate_to(address, RELATIONSHIP_TYPE.IMAGE, True))
    return saved(deck)


@needs_it
@pytest.mark.parametrize("has_landlock", [True, False])
def test_a_linked_picture_is_neither_fetched_nor_read_from_the_disk(
    tmp_path, site, monkeypatch, has_landlock
):
    if not has_landlock:
        monkeypatch.setattr(libreoffice, "_confine", lambda *_: None)
    Image.new("RGB", (50, 50), "red").save(private := tmp_path / "private.png")
    content = linking(private.as_uri(), site.put("/picture.png", private.read_bytes())["url"])
    file, _ = prepared(tmp_path, content, WITH)
    (jpeg,) = pages.previews(file, "powerpoint", [0], 200)

    assert not next(powerpoint.layouts(file)).is_sketched
    assert (site.asked, Image.open(io.BytesIO(jpeg)).getpixel((50, 50))[1] > 200) == ([], True)


@needs_it
@pytest.mark.parametrize("has_landlock", [True, False])
def test_a_linked_section_does_not_bring_a_local_file_into_a_document(tmp_path, monkeypatch, has_landlock):
    if not has_landlock:
        monkeypatch.setattr(libreoffice, "_confine", lambda *_: None)
    (private := tmp_path / "private.txt").write_text("secret")
    names = {"office": "office", "text": "text", "m": "manifest"}
    spaces = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{it}:1.0"' for key, it in names.items()
    )
    kind = "application/vnd.oasis.opendocument.text"
    parts = {
        "mimetype": kind,
        "META-INF/manifest.xml": f'<m:manifest {spaces}><m:file-entry m:full-path="/" m:media-type="{kind}"/>'
        '<m:file-entry m:full-path="content.xml" m:media-type="text/xml"/></m:manifest>',
        "content.xml": f'<office:document-content {spaces} xmlns:xlink="http://www.w3.org/1999/xlink">'
        '<office:body><office:text><text:section text:name="a">'
        f'<text:section-source xlink:href="{private.as_uri()}"'
        ' text:filter-name="Text"/><text:p>Stored</text:p></text:section></office:text></office:body>'
        "</office:document-content>",
    }
    (tmp_path / "file").write_bytes(packed(parts))

    assert [
        it.text for page in pages.layouts(File(tmp_path / "file", limits=WITH), "word") for it in page.lines
    ] == ["Stored"]


@pytest.fixture
def stuck(tmp_path):
    """A LibreOffice that never ends."""
    (folder := tmp_path / "office/program").mkdir(parents=True)
    for name in ("soffice", "soffice.bin"):
        (folder / name).write_text("#!/bin/sh\nexec /bin/sleep 599\n")
        (folder / name).chmod(0o755)
    return str(folder / "soffice")


def test_a_deck_that_libreoffice_cannot_draw_in_time_is_still_read_with_a_warning(tmp_path, stuck):
    file, _ = prepared(tmp_path, presentation(), Limits(step_seconds=1, libreoffice=stuck))
    layouts = list(powerpoint.layouts(file))
    slides = slides_of(layouts, {})

    assert slides[0].title == "Radios"
    assert "could not be drawn by LibreOffice" in warnings_about(slides, layouts, {})[0]


async def test_a_stopped_job_ends_libreoffice_and_leaves_no_copy(tmp_path, stuck, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "scratch"))
    (tmp_path / "file").write_bytes(presentation())
    file = File(tmp_path / "file", limits=Limits(libreoffice=stuck))
    task = asyncio.ensure_future(
        anext(in_process("deck", file.limits, pages.conversions, file, "powerpoint"))
    )

    def running():
        return [
            it for it in psutil.process_iter(["cwd"]) if Path(it.info["cwd"] or "/").is_relative_to(scratch)
        ]

    await until(running)
    task.cancel()
    await asyncio.wait([task])
    await until(lambda: not running())

    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("make", "old", "new"),
    [
        (
            handout,
            rb"http://schemas.openxmlformats.org/(wordprocessingml|officeDocument|drawingml)/2006/",
            rb"http://purl.oclc.org/ooxml/\1/",
        ),
        (
            presentation,
            rb"http://schemas.openxmlformats.org/(presentationml|officeDocument|drawingml)/2006/",
            rb"http://purl.oclc.org/ooxml/\1/",
        ),
        (presentation, rb"presentation\.main", b"slideshow.main"),
        (
            handout,
            rb"openxmlformats-officedocument.wordprocessingml.document.main",
            b"ms-word.document.macroEnabled.main",
        ),
    ],
    ids=["Strict DOCX", "Strict PPTX", "PPSX", "DOCM"],
)
def test_each_variant_of_an_office_format_reads_the_same(tmp_path, make, old, new):
    def read(content):
        file, found = prepared(tmp_path, content, Limits())
        return list(pages.layouts(file, found.format))

    parts = parts_of(make())

    assert read(packed({name: re.sub(old, new, part) for name, part in parts.items()})) == read(packed(parts))
