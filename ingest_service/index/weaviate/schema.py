"""Iris's five collections, and the little that we add. Nothing is ever changed or dropped."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from weaviate import WeaviateAsyncClient
from weaviate.classes.config import (
    Configure,
    DataType,
    Property,
    ReferenceProperty,
    Tokenization,
    VectorDistances,
)
from weaviate.exceptions import WeaviateBaseError

CHUNKS = "Lectures"
SPEECH = "LectureTranscriptions"
SEGMENTS = "LectureUnitSegments"
UNITS = "LectureUnits"
FAQS = "Faqs"
FACTS = "LectureIngestFacts"
LECTURE_COLLECTIONS = (CHUNKS, SPEECH, SEGMENTS, UNITS)

# Tells Iris that every row has `base_url_exact`, which holds for a collection that we create.
EXACT_URL_MARK = "iris:base_url_exact=v1"


def _of(data_type: DataType, names: str) -> list[Property]:
    return [Property(name=name, data_type=data_type) for name in names.split()]


def _text(names: str, searchable: bool = False, whole: bool = False) -> list[Property]:
    tokenization = Tokenization.FIELD if whole else Tokenization.WORD
    return [
        Property(
            name=name,
            data_type=DataType.TEXT,
            index_searchable=searchable,
            tokenization=tokenization,
        )
        for name in names.split()
    ]


_OURS = [
    *_text("ingest_publication ingest_kind", whole=True),
    *_of(DataType.INT, "ingest_page"),
]
_LECTURE = [
    *_of(DataType.INT, "course_id lecture_id lecture_unit_id"),
    *_text("base_url"),
    *_text("base_url_exact", whole=True),
    *_OURS,
]
PROPERTIES = {
    CHUNKS: [
        *_LECTURE,
        *_text("page_text_content", searchable=True),
        *_text("course_language ingestion_run_id"),
        *_of(DataType.INT, "page_number display_page_number attachment_version"),
        *_of(DataType.DATE, "hidden_until"),
    ],
    SPEECH: [
        *_LECTURE,
        *_text("segment_text segment_summary", searchable=True),
        *_text("language ingestion_run_id content_fingerprint"),
        *_of(DataType.NUMBER, "segment_start_time segment_end_time"),
        *_of(DataType.INT, "page_number"),
    ],
    SEGMENTS: [
        *_LECTURE,
        *_text("segment_summary", searchable=True),
        *_text("content_fingerprint"),
        *_of(DataType.INT, "page_number display_page_number"),
        *_of(DataType.DATE, "hidden_until"),
    ],
    UNITS: [
        *_LECTURE,
        *_text("lecture_unit_summary", searchable=True),
        *_text("course_name course_description course_language lecture_name lecture_unit_name"),
        *_text("lecture_unit_link video_link slide_visibility content_fingerprint"),
        *_text("ingestion_run_id expected_chunk_counts quality_flags"),
        *_of(DataType.DATE, "release_date"),
        *_of(DataType.INT, "ingestion_pipeline_version ingest_withheld_speech"),
        *_of(DataType.NUMBER, "quality_score"),
    ],
    FAQS: [
        *_of(DataType.INT, "course_id faq_id"),
        *_text("question_title question_answer", searchable=True),
        *_text("course_name course_description course_language base_url content_fingerprint"),
        *_OURS,
    ],
    FACTS: _text("name value", whole=True),
}
REFERENCES: dict[str, list[Any]] = {
    SEGMENTS: [
        ReferenceProperty(name="transcriptions", target_collection=SPEECH),
        ReferenceProperty(name="slides", target_collection=CHUNKS),
    ]
}


async def ensure(client: WeaviateAsyncClient, name: str) -> str | None:
    """Create or extend a collection. Return its vector's name; None for the old, unnamed kind."""
    collection = client.collections.use(name)

    async def has(property_name: str) -> bool:
        return any(found.name == property_name for found in (await collection.config.get()).properties)

    if not await collection.exists():
        cosine = Configure.VectorIndex.hnsw(distance_metric=VectorDistances.COSINE)
        creation = client.collections.create(
            name,
            description=EXACT_URL_MARK if name in LECTURE_COLLECTIONS else None,
            properties=PROPERTIES[name],
            references=REFERENCES.get(name),
            vector_config=Configure.Vectors.self_provided(vector_index_config=cosine),
        )
        await _unless_beaten(creation, collection.exists)
    config = await collection.config.get()
    present = {found.name for found in config.properties}
    for wanted in PROPERTIES[name]:
        if wanted.name not in present:
            await _unless_beaten(collection.config.add_property(wanted), partial(has, wanted.name))
    return next(iter(config.vector_config)) if config.vector_config else None


async def _unless_beaten(change: Awaitable[object], done: Callable[[], Awaitable[bool]]) -> None:
    """Make a change, and ignore its error if Iris or another replica has just made the same one."""
    try:
        await change
    except WeaviateBaseError:
        if not await done():
            raise
