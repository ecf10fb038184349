"""Generated PowerPoint and Word files."""

import io
import struct
import zipfile

import docx
import pptx
from lxml import etree
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from ingest_service.read.probe import OLE
from tests.support.media import noise


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def photo():
    Image.fromarray(noise(1)[:6400].reshape(80, 80).astype("uint8")).save(file := io.BytesIO(), "PNG")
    return file


def presentation():
    deck = pptx.Presentation()
    first, second, hidden, last = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(4))
    inner = first.shapes.add_group_shape().shapes.add_group_shape()
    inner.shapes.add_textbox(Cm(1), Cm(12), Cm(9), Cm(1)).text = "In a group {x}"
    table = first.shapes.add_table(2, 2, Cm(1), Cm(6), Cm(12), Cm(3)).table
    for cell, text in zip(table.iter_cells(), ["Radio", "Range", "LoRa", "10 km"], strict=True):
        cell.text = text
    first.shapes.add_textbox(Cm(40), Cm(5), Cm(5), Cm(1)).text = "Parked secret"
    first.notes_slide.notes_text_frame.text = "The secret answer is 42"
    second.shapes.add_picture(photo(), Cm(4), Cm(6), Cm(10))
    hidden.element.set("show", "0")
    data = CategoryChartData()
    data.categories = ["2026", "2027"]
    data.add_series("Devices", [3, 5])
    last.shapes.add_chart(XL_CHART_TYPE.LINE, Cm(1), Cm(5), Cm(9), Cm(6), data)
    formula = last.shapes.add_textbox(Cm(1), Cm(14), Cm(9), Cm(1))
    formula.text = "With a formula"
    compatibility = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
    wrapper = etree.SubElement(last.shapes.element, f"{compatibility}AlternateContent")
    etree.SubElement(wrapper, f"{compatibility}Choice").append(formula.element)
    for slide, title in zip(deck.slides, ["Radios", "A picture", "Hidden secret", "Growth"], strict=True):
        slide.shapes.title.text = title
    return saved(deck)


def handout():
    document = docx.Document()
    document.add_heading("Ducks", 1)
    kept = document.add_paragraph("They swim.")
    kept.add_run(" Hidden secret").font.hidden = True
    document.add_picture(photo())
    document.add_heading("Food", 2)
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Berries", "150"], strict=True):
        cell.text = text
    return saved(document)


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def compound_file(stream):
    """Make the container of an old Office file, with one empty stream of this name."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE

    def entry(name, kind, child):
        encoded = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", encoded, len(encoded), kind, 1, free, free, child, end, 0)

    header = struct.pack("<8s16x5H6x10I", OLE, 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0)
    sectors = [header, struct.pack("<2I", 0xFFFFFFFD, end)]
    directory = entry("Root Entry", 5, 1) + entry(stream, 2, free)
    return b"".join(sector.ljust(512, b"\xff") for sector in sectors) + directory.ljust(512, b"\0")
