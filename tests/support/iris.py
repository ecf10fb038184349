"""Iris's side of Weaviate: how it writes a unit, and what its retrieval lets a student see."""

from datetime import UTC, datetime
from urllib.parse import urlsplit

import weaviate
from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter

from tests.support.toy_models import toy_vector

CHUNKS, SPEECH, SEGMENTS, UNITS = "Lectures", "LectureTranscriptions", "LectureUnitSegments", "LectureUnits"
FAQS = "Faqs"
TEXT = {
    CHUNKS: "page_text_content",
    SPEECH: "segment_text",
    SEGMENTS: "segment_summary",
    UNITS: "lecture_unit_summary",
    FAQS: "question_title",
}


class Iris:
    def __init__(self, url, grpc_port):
        self.url, self.grpc_port = url, grpc_port
        self.settings = {"weaviate_url": url, "weaviate_grpc_port": grpc_port, "embed_model": "toy"}
        address = urlsplit(url)
        self.grpc_url = f"http://{address.hostname}:{grpc_port}"
        self.client = weaviate.connect_to_local(
            address.hostname, address.port, grpc_port, skip_init_checks=True
        )

    def drop_everything(self):
        self.client.collections.delete([*reversed(TEXT), "LectureIngestFacts"])

    def insert(self, name, rows, size=64):
        collection = self.client.collections.use(name)
        named = bool(collection.config.get().vector_config)
        vectors = [toy_vector(row[TEXT[name]], size).tolist() for row in rows]
        objects = [
            DataObject(row, vector={"default": v} if named else v)
            for row, v in zip(rows, vectors, strict=True)
        ]
        assert not collection.data.insert_many(objects).has_errors

    def write_unit(self, unit, pages=3, size=64, texts=(), **unit_row):
        texts = texts or [f"iris page {n}" for n in range(1, pages + 1)]
        ids = _identity(unit)
        slides = [ids | {"page_number": n, "display_page_number": n} for n in range(1, len(texts) + 1)]
        self.insert(CHUNKS, [row | {TEXT[CHUNKS]: texts[row["page_number"] - 1]} for row in slides], size)
        self.insert(
            SEGMENTS, [row | {TEXT[SEGMENTS]: f"iris summary {row['page_number']}"} for row in slides], size
        )
        self.insert(SPEECH, [ids | {TEXT[SPEECH]: "iris speech", "page_number": 1}], size)
        self.insert(UNITS, [ids | {TEXT[UNITS]: "iris unit", "slide_visibility": "{}"} | unit_row], size)

    def rows(self, name, unit=None):
        own = unit and Filter.by_property("lecture_unit_id").equal(unit.unit_id)
        found = (
            self.client.collections.use(name).query.fetch_objects(filters=own or None, limit=10_000).objects
        )
        return [row.properties for row in found if not unit or row.properties["base_url"] == unit.base_url]

    def count(self, unit):
        return {name: len(self.rows(name, unit)) for name in (CHUNKS, SPEECH, SEGMENTS, UNITS)}

    def readable(self, unit):
        """Every text of the unit that Iris could put into an answer."""
        gates = [row for row in self.rows(UNITS, unit) if _has_passed(row.get("release_date"))]
        if not gates:
            return []
        pages = [(name, row) for name in (CHUNKS, SEGMENTS) for row in self.rows(name, unit)]
        hidden = {row["display_page_number"] for _, row in pages if not _has_passed(row.get("hidden_until"))}
        return [
            *(row[TEXT[UNITS]] for row in gates),
            *(row[TEXT[name]] for name, row in pages if _has_passed(row.get("hidden_until"))),
            *(
                row[TEXT[SPEECH]]
                for row in self.rows(SPEECH, unit)
                if row["page_number"] <= 0 or row["page_number"] not in hidden
            ),
        ]


def _identity(unit):
    ids = {"course_id": unit.course_id, "lecture_id": unit.lecture_id, "lecture_unit_id": unit.unit_id}
    return ids | {"base_url": unit.base_url}


def _has_passed(time):
    return time is None or time <= datetime.now(UTC)
