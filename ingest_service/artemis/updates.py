"""The bodies of our callbacks to Artemis."""

import json
from typing import Any

from ingest_service.artemis import intake
from ingest_service.artemis.runs import Checkpoint, Recipient
from ingest_service.domain.errors import Failure, Reason
from ingest_service.domain.report import Report

# Artemis shows one stage, and has labels for all of these but the first. Ours run side by side, so
# the first unfinished one is named.
STAGES = {
    "transcription": ["transcribe", "align"],
    "vision": ["read", "ocr", "describe"],
    "segment-summaries": ["summarise"],
    "embedding": ["embed"],
    "audit": ["publish"],
}
STORE_REASONS = (Reason.INDEX_UNAVAILABLE, Reason.INDEX_DAMAGED, Reason.INDEX_MISMATCH)
CODES_BY_SOURCE = {
    intake.DECK: "PAGE_INGESTION_FAILED",
    intake.VIDEO: "TRANSCRIPTION_FAILED",
    intake.TRANSCRIPT: "TRANSCRIPT_INGESTION_FAILED",
}


def running(recipient: Recipient, report: Report) -> dict[str, Any]:
    return {"runState": "RUNNING", "id": recipient.subject_id, "tokens": [], **_stage(report)}


def checkpoint(recipient: Recipient, transcript: Checkpoint) -> dict[str, Any]:
    segments = [
        {"startTime": it.start, "endTime": it.end, "text": it.text, "slideNumber": it.display_number}
        for it in transcript.segments
    ]
    result = {"lectureUnitId": recipient.subject_id, "language": transcript.language, "segments": segments}
    return running(recipient, Report()) | {"result": json.dumps(result)}


def ended(recipient: Recipient, report: Report, failure: Failure | None) -> dict[str, Any]:
    """Make the last callback. Only this one counts tokens, or Artemis would add them up twice."""
    tokens = [
        {
            "model": model,
            "numInputTokens": used.read,
            "numOutputTokens": used.written,
            "costPerMillionInputToken": used.input_cost,
            "costPerMillionOutputToken": used.output_cost,
            "pipelineId": "IRIS_FAQ_INGESTION" if recipient.is_faq else "IRIS_LECTURE_INGESTION",
        }
        for model, used in report.tokens.items()
    ]
    body = running(recipient, report) | {"tokens": tokens}
    if failure:
        return body | {"runState": "FAILED", "error": {"message": failure.message, "code": _code(failure)}}
    return body | {"runState": "FINISHED", "displayPageNumbers": report.display_numbers or None}


def _stage(report: Report) -> dict[str, Any]:
    begun = [
        {
            "stageName": name,
            "stageProgress": sum(it.done for it in own),
            "stageTotal": sum(it.total for it in own),
        }
        for name, ours in STAGES.items()
        if (own := [report.stages[stage] for stage in ours if stage in report.stages])
    ]
    return next((it for it in begun if it["stageProgress"] != it["stageTotal"]), begun[-1] if begun else {})


def _code(failure: Failure) -> str:
    """Choose the error code. Artemis retries one that it does not know, so most of ours can stay."""
    if failure.reason in STORE_REASONS:
        return Reason.VECTOR_STORE_WRITE_FAILED
    if failure.reason.startswith("YOUTUBE_") or failure.reason is Reason.NO_INGESTIBLE_CONTENT:
        return failure.reason
    return CODES_BY_SOURCE.get(failure.source, failure.reason)
