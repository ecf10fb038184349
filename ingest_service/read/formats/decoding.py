"""A text file's bytes to its text."""

import re
from dataclasses import replace

from ingest_service.domain.errors import IngestError, Reason
from ingest_service.read.file import File

MAX_BYTES = 256 << 20  # of a file with pictures and scripts in it
# Among all that chardet knows, a short text often passes for one that nobody uses.
ENCODINGS = """
    ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256
    cp1257 cp874 gb18030 big5 cp932 euc_jp cp949 koi8_r mac_roman iso8859_2
"""
TIED = 0.8  # of the best confidence
WESTERN = re.compile("[\x00-\x7fäöüÄÖÜßéèêàâçôîáíóúñ€„“”‘’–—…°µ§«»\xa0]*")


def content(file: File) -> str:
    """Return the file's text, with one kind of line ending."""
    return "\n".join(decoded(file, file.limits.max_text_bytes).splitlines())


def decoded(file: File, max_bytes: int = MAX_BYTES) -> str:
    """Return the file's text, or refuse it if its encoding cannot be told."""
    import chardet  # the service and every other parser can do without its models

    replace(file.limits, max_text_bytes=max_bytes).check_text(file.path.stat().st_size)
    raw = file.path.read_bytes()
    found = chardet.detect_all(
        raw, ignore_threshold=True, max_bytes=len(raw) + 1, include_encodings=ENCODINGS.split()
    )
    names = [it["encoding"] or "utf-8" for it in found if it["confidence"] >= TIED * found[0]["confidence"]]
    if not names[0].lower().startswith("utf") and (line := _stray_line(raw)):
        raise _refused(f"is UTF-8 but for a stray byte on line {line}")
    readings = {name: raw.decode(name, "replace") for name in names}
    if WESTERN.fullmatch(western := readings.get("Windows-1252", "\ufffd")):
        return western  # where a few accents are all there is to go by, this is by far the likeliest
    text = readings[names[0]]
    rivals = (
        name for name, it in zip(names, found, strict=False) if it["confidence"] == found[0]["confidence"]
    )
    is_lost = "\ufffd" in text and not names[0].lower().startswith("utf")
    if is_lost or not found[0]["encoding"] or any(readings[name] != text for name in rivals):
        raise _refused("is text in an encoding that cannot be told")
    return text.lstrip("\ufeff")


def _stray_line(raw: bytes) -> int:
    """Find what spoils a text that is mostly UTF-8. Any other encoding would turn all of it into garbage."""
    text = raw.decode(errors="replace")
    strays = text.count("\ufffd")
    is_mostly = 0 < 2 * strays <= len(text) - len(text.encode("ascii", "ignore"))
    return text.count("\n", 0, text.index("\ufffd")) + 1 if is_mostly else 0


def _refused(cause: str) -> IngestError:
    return IngestError(Reason.SOURCE_UNSUPPORTED, f"{cause}. Save it as UTF-8.")
