"""Uploads a unit's files, and builds the request that names them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import grpc

from ingest_service.cli import text
from ingest_service.cli.bars import Bars
from ingest_service.cli.client import Client, Refusal
from lecture_ingest.v1 import ingest_pb2 as pb

PIECE_BYTES = 1 << 20


def request_for(
    client: Client, locations: Iterable[str], unit: int, name: str, bars: Bars
) -> pb.IngestLectureRequest:
    """Upload the files among `locations`, and return the request for their unit."""
    options = client.options
    sources = [_source_for(client, location, bars) for location in locations]
    for source in sources:
        source.password, source.include_notes = text.plain(options.password), options.notes
    return pb.IngestLectureRequest(
        unit=client.place | {"unit_id": unit},
        sources=sources,
        metadata={"unit_name": text.plain(name)},
        request_id=options.request_id,
        revision=options.revision,
        force=options.force,
    )


def _source_for(client: Client, location: str, bars: Bars) -> pb.Source:
    if "://" in location:
        return pb.Source(
            url=location, name=re.split("[?#]", location)[0].rpartition("/")[2].rpartition("@")[2]
        )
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
        return pb.Source(sha256=client.call("UploadSource", pieces()).sha256, name=text.plain(path.name))
    except grpc.RpcError:
        if problems:
            raise Refusal("SOURCE_NOT_FOUND", f"Cannot read {location}: {problems[0].strerror}.") from None
        raise
