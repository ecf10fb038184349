"""A digest of all that decides how a PDF page looks. Equal digests spare drawing the page again."""

import hashlib
import re
import secrets

import pymupdf

REFERENCE = re.compile(r"(\d+) \d+ R\b")
# The structure tree and the other pages draw nothing, and their numbers change with every export.
UNDRAWN = re.compile(r"/(?:Parent|Metadata|StructParents?)\s+\d+(?: \d+ R)?")
INHERITED = ("Resources", "MediaBox", "CropBox", "Rotate")
MAX_DEPTH = 40


class Digests:
    def __init__(self, document: pymupdf.Document) -> None:
        self._document = document
        self._known: dict[int, str] = {}
        self._layers = self._resolved(document.xref_get_key(document.pdf_catalog(), "OCProperties")[1], 0)

    def of_page(self, page: pymupdf.Page) -> str:
        own = (
            self._document.xref_get_key(page.xref, key)[1]
            for key in ("Contents", "Group", "UserUnit", "Annots")
        )
        parts = [*own, *(self._inherited(page.xref, key) for key in INHERITED)]
        return _hashed(f"{pymupdf.__version__} {self._layers} {self._resolved(' '.join(parts), 0)}".encode())

    def _inherited(self, number: int, key: str) -> str:
        for _ in range(MAX_DEPTH):
            kind, value = self._document.xref_get_key(number, key)
            parent = REFERENCE.match(self._document.xref_get_key(number, "Parent")[1])
            if kind != "null" or not parent:
                break
            number = int(parent[1])
        return value

    def _resolved(self, source: str, depth: int) -> str:
        return REFERENCE.sub(lambda found: self.of_object(int(found[1]), depth + 1), UNDRAWN.sub("", source))

    def of_object(self, number: int, depth: int = 0) -> str:
        document = self._document
        if number not in self._known:
            self._known[number] = secrets.token_hex()  # what lies in a cycle, or too deep, equals nothing
            if depth < MAX_DEPTH and 0 < number < document.xref_length():
                is_page = document.xref_get_key(number, "Type")[1] == "/Page"  # a link's target
                source = (
                    "" if is_page else self._resolved(document.xref_object(number, compressed=True), depth)
                )
                self._known[number] = _hashed(
                    source.encode(errors="replace"), document.xref_stream_raw(number) or b""
                )
        return self._known[number]


def _hashed(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
