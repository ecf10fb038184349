"""The ledger's schema. A change here needs a step in `steps.py`. Times are epoch seconds."""

from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from ingest_service.domain.errors import Failure
from ingest_service.domain.hiding import Deck, Remembered
from ingest_service.domain.job import Order, Source, State
from ingest_service.domain.lecture import Lecture
from ingest_service.domain.report import Report
from ingest_service.domain.unit import Metadata, UnitKey, UnitSettings


class Stored(sa.TypeDecorator[Any]):
    """A typed value, kept as JSON text."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, value_type: Any) -> None:
        super().__init__()
        self.value_type = value_type
        self._adapter: TypeAdapter[Any] = TypeAdapter(value_type)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else self._adapter.dump_json(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else self.parse(value)

    def parse(self, text: str) -> Any:
        return self._adapter.validate_json(text)


SCHEMA = sa.MetaData()
Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _place() -> list[sa.Column[Any]]:
    ids = (sa.Column(name, sa.BigInteger) for name in ("course_id", "lecture_id", "unit_id"))
    return [sa.Column("tenant", sa.Text), *ids]


def _sparse_index(name: str, column: str) -> sa.Index:
    present = sa.text(f"{column} IS NOT NULL")
    return sa.Index(name, column, sqlite_where=present, postgresql_where=present)


facts = sa.Table(
    "facts",
    SCHEMA,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

workers = sa.Table(
    "workers",
    SCHEMA,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
)

# A row stays after a delete: it is the tombstone, and it remembers the unit's settings.
units = sa.Table(
    "units",
    SCHEMA,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("unit", Stored(UnitKey), nullable=False),
    *_place(),
    # The newest accepted job while it is unfinished, and the names that it will publish.
    sa.Column("owner", sa.Text),
    sa.Column("owner_metadata", Stored(Metadata)),
    sa.Column("revision", sa.BigInteger),
    # The place in the order of arrival of the newest upload or delete. See `tickets.py`.
    sa.Column("ticket", sa.BigInteger, nullable=False, server_default="0"),
    # The lock: a lease with a fencing number.
    sa.Column("fence", sa.BigInteger, nullable=False, default=0),
    sa.Column("lock_holder", sa.Text),
    sa.Column("locked_until", sa.Double, nullable=False, default=0),
    # The live publication, the job that made its content, and what that was made from.
    sa.Column("publication", sa.Text),
    sa.Column("live_job", sa.Text),
    sa.Column("signature", sa.Text),
    sa.Column("pipeline_version", sa.Integer),  # as in the live lecture, so that listing units is cheap
    sa.Column("source_names", Stored(list[str]), nullable=False, server_default="[]"),
    sa.Column("size", sa.BigInteger, nullable=False, server_default="0"),  # of the live content, in bytes
    # Whether the live content must stay away from endpoints that are not marked local.
    sa.Column("is_local_only", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("settings", Stored(UnitSettings), nullable=False, default=UnitSettings()),
    # When each hidden passage becomes readable, by its position.
    sa.Column("concealed", Stored(dict[int, float]), nullable=False, default={}),
    # For a unit that another program wrote to a shared index: whether we have taken over its names
    # and visibility, and whether its rows are ours to remove.
    sa.Column("imported", sa.Boolean, nullable=False, default=False),
    sa.Column("managed", sa.Boolean, nullable=False, default=False),
    # When the reaper next compares the index with the ledger, and how often it has since a write.
    sa.Column("check_at", sa.Double),
    sa.Column("checks", sa.Integer, nullable=False, default=0),
    # The index shows passages that were hidden until then. If that is still to come, the clock was wrong.
    sa.Column("shown_at", sa.Double),
    # The index has lost the live rows, and they are yet to be written again.
    sa.Column("is_lost", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("units_by_place", "tenant", "course_id", "lecture_id", "unit_id"),
    _sparse_index("units_to_check", "check_at"),
    _sparse_index("units_shown", "shown_at"),
    _sparse_index("units_locked", "lock_holder"),
)

# What a unit's hiding needs beyond its settings. It is apart from `units`, which every search reads.
hidden_slides = sa.Table(
    "hidden_slides",
    SCHEMA,
    sa.Column("unit_key", sa.Text, primary_key=True),
    sa.Column("other_decks", Stored(list[Remembered]), nullable=False),
    sa.Column("foreign_deck", Stored(Deck), nullable=False),  # the live one, if another program wrote it
)

# The journal. A row is written before the index is; only the live publication's has content.
publications = sa.Table(
    "publications",
    SCHEMA,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("unit_key", sa.Text, nullable=False, index=True),
    sa.Column("concealed", Stored(dict[int, float])),
    sa.Column("lecture", Stored(Lecture)),
    sa.Column("vectors", sa.LargeBinary),
)

jobs = sa.Table(
    "jobs",
    SCHEMA,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("unit_key", sa.Text, nullable=False, index=True),
    *_place(),
    sa.Column("request_id", sa.Text),
    sa.Column("order", Stored(Order), nullable=False),
    sa.Column("state", sa.Enum(State, native_enum=False), nullable=False),
    sa.Column("report", Stored(Report), nullable=False),
    sa.Column("failure", Stored(Failure)),
    sa.Column("superseded_by", sa.Text),
    sa.Column("worker", sa.Text),
    sa.Column("attempt", sa.Text),
    sa.Column("crashes", sa.Integer, nullable=False, default=0),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("deadline_at", sa.Double),  # of the present attempt
    sa.Column("ended_at", sa.Double, index=True),
    # Since when neither the job nor its unit has needed its files and results.
    sa.Column("released_at", sa.Double),
    # Copied from its report, so that the backlog is one sum.
    sa.Column("pages_left", sa.Integer, nullable=False, server_default="1"),
    sa.Column("audio_left", sa.Integer, nullable=False, server_default="0"),
    sa.Column("urgency", sa.Integer, nullable=False, server_default="2"),  # copied from its order
    sa.UniqueConstraint("tenant", "request_id"),
    sa.Index("jobs_by_tenant", "tenant", "number"),
    sa.Index("jobs_by_state", "state", "tenant", "number"),
    _sparse_index("jobs_by_worker", "worker"),
    sqlite_autoincrement=True,
)

# An unfinished job's sources with their links and passwords. Only its worker reads them.
secrets = sa.Table(
    "secrets",
    SCHEMA,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("sources", Stored(list[Source]), nullable=False),
)

events = sa.Table(
    "events",
    SCHEMA,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("job_id", sa.Text, nullable=False, index=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
)

# Console sessions that were signed out before their cookies ran out.
ended_sessions = sa.Table(
    "ended_sessions",
    SCHEMA,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kept_until", sa.Double, nullable=False),
)

# Keys of results and blobs are digests that include the tenant.
results = sa.Table(
    "results",
    SCHEMA,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.LargeBinary, nullable=False),
)

# An object without a key is being uploaded or removed.
blobs = sa.Table(
    "blobs",
    SCHEMA,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, unique=True),
    sa.Column("uploaded_at", sa.Double, nullable=False),
    sa.Column("tenant", sa.Text, index=True),
    sa.Column("size", sa.BigInteger),  # None until measured, for a file from before ledger format 4
)

# Which results and blobs each job has used. What no job uses is removed.
uses = sa.Table(
    "uses",
    SCHEMA,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True, index=True),
)
