"""Uploads a unit's files, and builds the request that names them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import grpc

from ingest_service.cli import text
from ingest_service.cli.bars import Bars
from ingest_service.cli.client import Client, Refusal
from ingest_service.domain.unit import without_credentials
from lecture_ingest.v1 import ingest_pb2 as pb

PIECE_BYTES = 1 << 20


def request_for(
    client: Client, locations: Iterable[str], unit: int, name: str, bars: Bars
) -> pb.IngestLectureRequest:
    """Upload the files among `locations`, and return the request for their unit."""
    options = client.options
    sources, tickets = zip(*(_source_for(client, location, bars) for location in locations), strict=True)
    for source in sources:
        source.password, source.include_notes = text.plain(options.password), options.notes
    return pb.IngestLectureRequest(
        unit=client.place | {"unit_id": unit},
        sources=sources,
        metadata={"unit_name": text.plain(name)},
        request_id=options.request_id,
        revision=options.revision,
        ticket=next(filter(None, tickets), 0),
        force=options.force,
    )


def name_of(location: str) -> str:
    """Return a file's name, or the last part of a link without what may be secret."""
    if "://" in location:
        return text.plain(without_credentials(location).rstrip("/").rpartition("/")[2])
    return text.plain(Path(location).name)


def _source_for(client: Client, location: str, bars: Bars) -> tuple[pb.Source, int]:
    """Return a source and the ticket of its upload. A link needs neither upload nor ticket."""
    if "://" in location:
        return pb.Source(url=location, name=name_of(location)), 0
    path = Path(location)
    problems: list[OSError] = []

    def pieces() -> Iterator[pb.UploadSourceRequest]:
        try:
            with path.open("rb") as file:
                size, sent = path.stat().st_size, 0
                yield pb.UploadSourceRequest(base_url=client.options.base_url)
                while piece := file.read(PIECE_BYTES):
                    yield pb.UploadSourceRequest(content=piece)
                    sent += len(piece)
                    bars.set("upload", -(-sent // PIECE_BYTES), -(-size // PIECE_BYTES))
        except OSError as error:  # gRPC would hide it behind "Exception iterating requests"
            problems.append(error)
            raise

    try:
        stored = client.call("UploadSource", pieces())
        return pb.Source(sha256=stored.sha256, name=name_of(location)), stored.ticket
    except grpc.RpcError:
        if problems:
            raise Refusal("SOURCE_NOT_FOUND", f"Cannot read {location}: {problems[0].strerror}.") from None
        raise
