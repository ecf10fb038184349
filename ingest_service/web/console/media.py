"""A version's pictures and its recording."""

import mimetypes
import re

from starlette.responses import Response, StreamingResponse

from ingest_service.catalog.versions import source_for
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.report import Role
from ingest_service.web.console.requests import PageRequest

RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")


async def picture(asked: PageRequest) -> Response:
    is_large = asked.text("size") == "large"
    jpeg = await asked.backend.pictures.jpeg(asked.tenant, asked.text("id"), asked.number("page"), is_large)
    return Response(jpeg, media_type="image/jpeg")


async def recording(asked: PageRequest) -> Response:
    """Send the live version's recording, or the range of it that a player asks for."""
    backend = asked.backend
    job = await backend.records.get(asked.tenant, asked.text("id"))
    record = await backend.catalog.record(job.unit)
    files = await backend.versions.files_of(job) if record and record.live_job == job.id else []
    if not (file := next((it for it in files if it.role is Role.RECORDING), None)):
        raise IngestError(Reason.SOURCE_NOT_FOUND, "No live version has this recording.")
    source = source_for(file)
    size = await backend.blobs.size_of(asked.tenant, source)
    wanted = _range(asked.request.headers.get("Range", ""), size)
    start, end = wanted or (0, size)
    if start >= end:
        return Response(status_code=416, headers={"Content-Range": f"bytes */{size}"})
    headers = {"Accept-Ranges": "bytes", "Content-Length": str(end - start)}
    if wanted:
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    # The uploader chose the name, so it must not make this a page.
    named = mimetypes.guess_type(file.name)[0] or ""
    media_type = named if named.startswith(("audio/", "video/")) else "video/mp4"
    pieces = backend.blobs.read(asked.tenant, source, start, end)
    return StreamingResponse(pieces, 206 if wanted else 200, headers, media_type)


def _range(header: str, size: int) -> tuple[int, int] | None:
    if not (found := RANGE.fullmatch(header)) or not any(found.groups()):
        return None
    first, last = found.groups()
    if not first:
        return max(0, size - int(last)), size
    return int(first), min(int(last) + 1, size) if last else size
