"""Converts failures to gRPC statuses."""

from collections.abc import Mapping
from typing import Any, NoReturn

from google.rpc import code_pb2, error_details_pb2, status_pb2
from grpc import Status
from grpc.aio import ServicerContext
from grpc_status import rpc_status

from ingest_service.domain.errors import Failure, Reason

Context = ServicerContext[Any, Any]

DOMAIN = "lecture-ingest"
RETRY_SECONDS = 5

REASONS_BY_CODE = {
    "INVALID_ARGUMENT": [
        Reason.INVALID_REQUEST,
        Reason.SOURCE_EMPTY,
        Reason.SOURCE_UNSUPPORTED,
        Reason.SOURCE_FORBIDDEN,
        Reason.SOURCE_DAMAGED,
        Reason.NO_AUDIO_TRACK,
        Reason.NO_INGESTIBLE_CONTENT,
        Reason.PDF_DAMAGED,
        Reason.PDF_PASSWORD_REQUIRED,
        Reason.YOUTUBE_PRIVATE,
        Reason.YOUTUBE_LIVE,
        Reason.YOUTUBE_UNAVAILABLE,
    ],
    "OUT_OF_RANGE": [Reason.LIMIT_EXCEEDED, Reason.YOUTUBE_TOO_LONG],
    "UNAUTHENTICATED": [Reason.UNAUTHENTICATED],
    "PERMISSION_DENIED": [Reason.WRONG_TENANT, Reason.NOT_ALLOWED],
    "NOT_FOUND": [
        Reason.JOB_NOT_FOUND,
        Reason.UNIT_NOT_FOUND,
        Reason.PAGE_NOT_FOUND,
        Reason.SOURCE_NOT_FOUND,
    ],
    "ALREADY_EXISTS": [Reason.REQUEST_ID_REUSED, Reason.UNIT_IN_USE],
    "FAILED_PRECONDITION": [
        Reason.STALE_REVISION,
        Reason.INDEX_MISMATCH,
        Reason.FORMAT_TOO_NEW,
        Reason.MODEL_NOT_LOCAL,
        Reason.STORAGE_FULL,
    ],
    "RESOURCE_EXHAUSTED": [Reason.AT_CAPACITY, Reason.QUEUE_FULL, Reason.RATE_LIMITED],
    "ABORTED": [Reason.SUPERSEDED],
    "CANCELLED": [Reason.CANCELLED],
    "DEADLINE_EXCEEDED": [Reason.DEADLINE_EXCEEDED, Reason.UPLOAD_STALLED],
    "UNAVAILABLE": [
        Reason.SOURCE_DOWNLOAD_FAILED,
        Reason.YOUTUBE_DOWNLOAD_FAILED,
        Reason.SIDECAR_UNAVAILABLE,
        Reason.INDEX_UNAVAILABLE,
        Reason.INDEX_DAMAGED,
        Reason.VECTOR_STORE_WRITE_FAILED,
        Reason.BLOB_STORE_UNAVAILABLE,
        Reason.LEDGER_UNAVAILABLE,
    ],
    "INTERNAL": [
        Reason.TRANSCRIPTION_FAILED,
        Reason.SLIDE_VISION_FAILED,
        Reason.EMBEDDING_FAILED,
        Reason.CRASHED,
        Reason.INTERNAL,
    ],
}
CODES = {reason: code for code, reasons in REASONS_BY_CODE.items() for reason in reasons}


async def abort(context: Context, failure: Failure, **metadata: str) -> NoReturn:
    status = _status_of(failure, metadata)
    await context.abort(status.code, status.details, tuple(status.trailing_metadata))


def _status_of(failure: Failure, metadata: Mapping[str, str]) -> Status:
    code = CODES[failure.reason]
    details = [error_details_pb2.ErrorInfo(reason=failure.reason, domain=DOMAIN, metadata=metadata)]
    if code in ("RESOURCE_EXHAUSTED", "UNAVAILABLE"):
        details.append(error_details_pb2.RetryInfo(retry_delay={"seconds": RETRY_SECONDS}))
    status = status_pb2.Status(code=code_pb2.Code.Value(code), message=failure.message)
    for detail in details:
        status.details.add().Pack(detail)
    result: Status = rpc_status.to_status(status)
    return result
