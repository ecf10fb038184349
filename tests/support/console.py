"""The console over HTTP, as its scripts call it, and samples for its tests."""

import httpx
import pymupdf
from bs4 import BeautifulSoup

from ingest_service.domain.unit import UnitKey

LOCAL = "http://localhost"
UNIT = UnitKey(LOCAL, 1, 1, 1)
AS_JSON = {"Accept": "application/json"}


class Client(httpx.AsyncClient):
    def __init__(self, address, **options):
        super().__init__(
            base_url=f"{address}/console", headers={"Origin": address}, trust_env=False, timeout=60, **options
        )

    async def page(self, path, status=200):
        answer = await self.get(path, headers={"Accept": "text/html"})
        assert answer.status_code == status, answer.text
        return BeautifulSoup(answer.text, "lxml").main

    async def form(self, path, **fields):
        return await self.post(path, data=fields, headers=AS_JSON)

    async def plan(self, path, files, **fields):
        stored = [{"name": it, **(await self.post("/files", content=files[it])).json()} for it in files]
        body = {"files": stored, "ticket": stored[0]["ticket"] if stored else 0} | fields
        return await self.post(path, json=body, headers=AS_JSON)

    async def add(self, name, files, course_name="Algorithms", lecture_name="Basics", **fields):
        names = {"name": name, "course_name": course_name, "lecture_name": lecture_name}
        return await self.plan("/units", files, **names, **fields)


def words(*elements):
    return " ".join(" ".join(it.get_text() for it in elements).split())


def locked(content, password):
    with pymupdf.open(stream=content) as document:
        return document.tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw=password)


def spoken(*said):
    """A transcript, from each segment's start, end, text and printed slide number."""
    fields = ("start_seconds", "end_seconds", "text", "display_number")
    return {"transcript": {"segments": [dict(zip(fields, it, strict=True)) for it in said]}, "name": "talk"}
