import datetime

from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class UnitKey(_message.Message):
    __slots__ = ("base_url", "course_id", "lecture_id", "unit_id")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    COURSE_ID_FIELD_NUMBER: _ClassVar[int]
    LECTURE_ID_FIELD_NUMBER: _ClassVar[int]
    UNIT_ID_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    course_id: int
    lecture_id: int
    unit_id: int
    def __init__(self, base_url: _Optional[str] = ..., course_id: _Optional[int] = ..., lecture_id: _Optional[int] = ..., unit_id: _Optional[int] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ("content", "sha256", "url", "transcript", "name", "password", "include_notes")
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIPT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_NOTES_FIELD_NUMBER: _ClassVar[int]
    content: bytes
    sha256: str
    url: str
    transcript: Transcript
    name: str
    password: str
    include_notes: bool
    def __init__(self, content: _Optional[bytes] = ..., sha256: _Optional[str] = ..., url: _Optional[str] = ..., transcript: _Optional[_Union[Transcript, _Mapping]] = ..., name: _Optional[str] = ..., password: _Optional[str] = ..., include_notes: _Optional[bool] = ...) -> None: ...

class Transcript(_message.Message):
    __slots__ = ("segments", "language")
    class Segment(_message.Message):
        __slots__ = ("start_seconds", "end_seconds", "text", "display_number")
        START_SECONDS_FIELD_NUMBER: _ClassVar[int]
        END_SECONDS_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        DISPLAY_NUMBER_FIELD_NUMBER: _ClassVar[int]
        start_seconds: float
        end_seconds: float
        text: str
        display_number: int
        def __init__(self, start_seconds: _Optional[float] = ..., end_seconds: _Optional[float] = ..., text: _Optional[str] = ..., display_number: _Optional[int] = ...) -> None: ...
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    segments: _containers.RepeatedCompositeFieldContainer[Transcript.Segment]
    language: str
    def __init__(self, segments: _Optional[_Iterable[_Union[Transcript.Segment, _Mapping]]] = ..., language: _Optional[str] = ...) -> None: ...

class UnitMetadata(_message.Message):
    __slots__ = ("course_name", "course_description", "lecture_name", "unit_name", "unit_link", "video_link")
    COURSE_NAME_FIELD_NUMBER: _ClassVar[int]
    COURSE_DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    LECTURE_NAME_FIELD_NUMBER: _ClassVar[int]
    UNIT_NAME_FIELD_NUMBER: _ClassVar[int]
    UNIT_LINK_FIELD_NUMBER: _ClassVar[int]
    VIDEO_LINK_FIELD_NUMBER: _ClassVar[int]
    course_name: str
    course_description: str
    lecture_name: str
    unit_name: str
    unit_link: str
    video_link: str
    def __init__(self, course_name: _Optional[str] = ..., course_description: _Optional[str] = ..., lecture_name: _Optional[str] = ..., unit_name: _Optional[str] = ..., unit_link: _Optional[str] = ..., video_link: _Optional[str] = ...) -> None: ...

class IngestLectureRequest(_message.Message):
    __slots__ = ("unit", "sources", "request_id", "revision", "force", "fingerprint", "metadata", "ticket", "only_if_unused")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    ONLY_IF_UNUSED_FIELD_NUMBER: _ClassVar[int]
    unit: UnitKey
    sources: _containers.RepeatedCompositeFieldContainer[Source]
    request_id: str
    revision: int
    force: bool
    fingerprint: str
    metadata: UnitMetadata
    ticket: int
    only_if_unused: bool
    def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., sources: _Optional[_Iterable[_Union[Source, _Mapping]]] = ..., request_id: _Optional[str] = ..., revision: _Optional[int] = ..., force: _Optional[bool] = ..., fingerprint: _Optional[str] = ..., metadata: _Optional[_Union[UnitMetadata, _Mapping]] = ..., ticket: _Optional[int] = ..., only_if_unused: _Optional[bool] = ...) -> None: ...

class SubmitLectureRequest(_message.Message):
    __slots__ = ("lecture", "backlog")
    LECTURE_FIELD_NUMBER: _ClassVar[int]
    BACKLOG_FIELD_NUMBER: _ClassVar[int]
    lecture: IngestLectureRequest
    backlog: bool
    def __init__(self, lecture: _Optional[_Union[IngestLectureRequest, _Mapping]] = ..., backlog: _Optional[bool] = ...) -> None: ...

class UploadSourceRequest(_message.Message):
    __slots__ = ("base_url", "content")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    content: bytes
    def __init__(self, base_url: _Optional[str] = ..., content: _Optional[bytes] = ...) -> None: ...

class UploadSourceResponse(_message.Message):
    __slots__ = ("sha256", "size_bytes", "ticket")
    SHA256_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    sha256: str
    size_bytes: int
    ticket: int
    def __init__(self, sha256: _Optional[str] = ..., size_bytes: _Optional[int] = ..., ticket: _Optional[int] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "unit", "state", "superseded_by", "error", "counters", "progress", "unchanged", "warnings", "create_time", "start_time", "end_time", "events", "replaces")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[Job.State]
        QUEUED: _ClassVar[Job.State]
        RUNNING: _ClassVar[Job.State]
        SUCCEEDED: _ClassVar[Job.State]
        FAILED: _ClassVar[Job.State]
        SUPERSEDED: _ClassVar[Job.State]
        CANCELLED: _ClassVar[Job.State]
    STATE_UNSPECIFIED: Job.State
    QUEUED: Job.State
    RUNNING: Job.State
    SUCCEEDED: Job.State
    FAILED: Job.State
    SUPERSEDED: Job.State
    CANCELLED: Job.State
    class Error(_message.Message):
        __slots__ = ("reason", "message")
        REASON_FIELD_NUMBER: _ClassVar[int]
        MESSAGE_FIELD_NUMBER: _ClassVar[int]
        reason: str
        message: str
        def __init__(self, reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...
    class Counters(_message.Message):
        __slots__ = ("model_calls", "reused")
        MODEL_CALLS_FIELD_NUMBER: _ClassVar[int]
        REUSED_FIELD_NUMBER: _ClassVar[int]
        model_calls: int
        reused: int
        def __init__(self, model_calls: _Optional[int] = ..., reused: _Optional[int] = ...) -> None: ...
    class Progress(_message.Message):
        __slots__ = ("stage", "done", "total")
        STAGE_FIELD_NUMBER: _ClassVar[int]
        DONE_FIELD_NUMBER: _ClassVar[int]
        TOTAL_FIELD_NUMBER: _ClassVar[int]
        stage: str
        done: int
        total: int
        def __init__(self, stage: _Optional[str] = ..., done: _Optional[int] = ..., total: _Optional[int] = ...) -> None: ...
    class Event(_message.Message):
        __slots__ = ("time", "text")
        TIME_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        time: _timestamp_pb2.Timestamp
        text: str
        def __init__(self, time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., text: _Optional[str] = ...) -> None: ...
    class Replaced(_message.Message):
        __slots__ = ("job_id", "source_names")
        JOB_ID_FIELD_NUMBER: _ClassVar[int]
        SOURCE_NAMES_FIELD_NUMBER: _ClassVar[int]
        job_id: str
        source_names: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, job_id: _Optional[str] = ..., source_names: _Optional[_Iterable[str]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDED_BY_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    COUNTERS_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    REPLACES_FIELD_NUMBER: _ClassVar[int]
    id: str
    unit: UnitKey
    state: Job.State
    superseded_by: str
    error: Job.Error
    counters: Job.Counters
    progress: _containers.RepeatedCompositeFieldContainer[Job.Progress]
    unchanged: bool
    warnings: _containers.RepeatedScalarFieldContainer[str]
    create_time: _timestamp_pb2.Timestamp
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    events: _containers.RepeatedCompositeFieldContainer[Job.Event]
    replaces: _containers.RepeatedCompositeFieldContainer[Job.Replaced]
    def __init__(self, id: _Optional[str] = ..., unit: _Optional[_Union[UnitKey, _Mapping]] = ..., state: _Optional[_Union[Job.State, str]] = ..., superseded_by: _Optional[str] = ..., error: _Optional[_Union[Job.Error, _Mapping]] = ..., counters: _Optional[_Union[Job.Counters, _Mapping]] = ..., progress: _Optional[_Iterable[_Union[Job.Progress, _Mapping]]] = ..., unchanged: _Optional[bool] = ..., warnings: _Optional[_Iterable[str]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., events: _Optional[_Iterable[_Union[Job.Event, _Mapping]]] = ..., replaces: _Optional[_Iterable[_Union[Job.Replaced, _Mapping]]] = ...) -> None: ...

class GetJobRequest(_message.Message):
    __slots__ = ("base_url", "id")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    id: str
    def __init__(self, base_url: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class WatchJobRequest(_message.Message):
    __slots__ = ("base_url", "id")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    id: str
    def __init__(self, base_url: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class CancelJobRequest(_message.Message):
    __slots__ = ("base_url", "id")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    id: str
    def __init__(self, base_url: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ("base_url", "course_id", "lecture_id", "unit_id", "page_size", "page_token")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    COURSE_ID_FIELD_NUMBER: _ClassVar[int]
    LECTURE_ID_FIELD_NUMBER: _ClassVar[int]
    UNIT_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    course_id: int
    lecture_id: int
    unit_id: int
    page_size: int
    page_token: str
    def __init__(self, base_url: _Optional[str] = ..., course_id: _Optional[int] = ..., lecture_id: _Optional[int] = ..., unit_id: _Optional[int] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListJobsResponse(_message.Message):
    __slots__ = ("jobs", "next_page_token")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    next_page_token: str
    def __init__(self, jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetUnitRequest(_message.Message):
    __slots__ = ("unit", "include_hidden")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_HIDDEN_FIELD_NUMBER: _ClassVar[int]
    unit: UnitKey
    include_hidden: bool
    def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., include_hidden: _Optional[bool] = ...) -> None: ...

class ListUnitsRequest(_message.Message):
    __slots__ = ("base_url", "course_id", "lecture_id", "unit_id", "page_size", "page_token")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    COURSE_ID_FIELD_NUMBER: _ClassVar[int]
    LECTURE_ID_FIELD_NUMBER: _ClassVar[int]
    UNIT_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    course_id: int
    lecture_id: int
    unit_id: int
    page_size: int
    page_token: str
    def __init__(self, base_url: _Optional[str] = ..., course_id: _Optional[int] = ..., lecture_id: _Optional[int] = ..., unit_id: _Optional[int] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListUnitsResponse(_message.Message):
    __slots__ = ("units", "next_page_token")
    class Entry(_message.Message):
        __slots__ = ("unit", "name", "job_id", "unfinished_job_id", "outdated", "source_names", "source_hashes")
        UNIT_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        JOB_ID_FIELD_NUMBER: _ClassVar[int]
        UNFINISHED_JOB_ID_FIELD_NUMBER: _ClassVar[int]
        OUTDATED_FIELD_NUMBER: _ClassVar[int]
        SOURCE_NAMES_FIELD_NUMBER: _ClassVar[int]
        SOURCE_HASHES_FIELD_NUMBER: _ClassVar[int]
        unit: UnitKey
        name: str
        job_id: str
        unfinished_job_id: str
        outdated: bool
        source_names: _containers.RepeatedScalarFieldContainer[str]
        source_hashes: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., name: _Optional[str] = ..., job_id: _Optional[str] = ..., unfinished_job_id: _Optional[str] = ..., outdated: _Optional[bool] = ..., source_names: _Optional[_Iterable[str]] = ..., source_hashes: _Optional[_Iterable[str]] = ...) -> None: ...
    UNITS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    units: _containers.RepeatedCompositeFieldContainer[ListUnitsResponse.Entry]
    next_page_token: str
    def __init__(self, units: _Optional[_Iterable[_Union[ListUnitsResponse.Entry, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Unit(_message.Message):
    __slots__ = ("unit", "job_id", "pages", "transcript", "speech_language", "fingerprint", "settings", "language", "summary", "aligned_by_meaning")
    class Page(_message.Message):
        __slots__ = ("page_number", "display_number", "label", "text", "description", "summary", "first_step_page_number", "sections")
        PAGE_NUMBER_FIELD_NUMBER: _ClassVar[int]
        DISPLAY_NUMBER_FIELD_NUMBER: _ClassVar[int]
        LABEL_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
        SUMMARY_FIELD_NUMBER: _ClassVar[int]
        FIRST_STEP_PAGE_NUMBER_FIELD_NUMBER: _ClassVar[int]
        SECTIONS_FIELD_NUMBER: _ClassVar[int]
        page_number: int
        display_number: int
        label: str
        text: str
        description: str
        summary: str
        first_step_page_number: int
        sections: _containers.RepeatedCompositeFieldContainer[Unit.Section]
        def __init__(self, page_number: _Optional[int] = ..., display_number: _Optional[int] = ..., label: _Optional[str] = ..., text: _Optional[str] = ..., description: _Optional[str] = ..., summary: _Optional[str] = ..., first_step_page_number: _Optional[int] = ..., sections: _Optional[_Iterable[_Union[Unit.Section, _Mapping]]] = ...) -> None: ...
    class Section(_message.Message):
        __slots__ = ("anchor", "title", "start")
        ANCHOR_FIELD_NUMBER: _ClassVar[int]
        TITLE_FIELD_NUMBER: _ClassVar[int]
        START_FIELD_NUMBER: _ClassVar[int]
        anchor: str
        title: str
        start: int
        def __init__(self, anchor: _Optional[str] = ..., title: _Optional[str] = ..., start: _Optional[int] = ...) -> None: ...
    class Segment(_message.Message):
        __slots__ = ("start_seconds", "end_seconds", "text", "page_number")
        START_SECONDS_FIELD_NUMBER: _ClassVar[int]
        END_SECONDS_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        PAGE_NUMBER_FIELD_NUMBER: _ClassVar[int]
        start_seconds: float
        end_seconds: float
        text: str
        page_number: int
        def __init__(self, start_seconds: _Optional[float] = ..., end_seconds: _Optional[float] = ..., text: _Optional[str] = ..., page_number: _Optional[int] = ...) -> None: ...
    UNIT_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    PAGES_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIPT_FIELD_NUMBER: _ClassVar[int]
    SPEECH_LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    ALIGNED_BY_MEANING_FIELD_NUMBER: _ClassVar[int]
    unit: UnitKey
    job_id: str
    pages: _containers.RepeatedCompositeFieldContainer[Unit.Page]
    transcript: _containers.RepeatedCompositeFieldContainer[Unit.Segment]
    speech_language: str
    fingerprint: str
    settings: UnitSettings
    language: str
    summary: str
    aligned_by_meaning: bool
    def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., job_id: _Optional[str] = ..., pages: _Optional[_Iterable[_Union[Unit.Page, _Mapping]]] = ..., transcript: _Optional[_Iterable[_Union[Unit.Segment, _Mapping]]] = ..., speech_language: _Optional[str] = ..., fingerprint: _Optional[str] = ..., settings: _Optional[_Union[UnitSettings, _Mapping]] = ..., language: _Optional[str] = ..., summary: _Optional[str] = ..., aligned_by_meaning: _Optional[bool] = ...) -> None: ...

class GetPageRequest(_message.Message):
    __slots__ = ("unit", "page_number", "include_neighbours", "include_picture", "section")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    PAGE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_NEIGHBOURS_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_PICTURE_FIELD_NUMBER: _ClassVar[int]
    SECTION_FIELD_NUMBER: _ClassVar[int]
    unit: UnitKey
    page_number: int
    include_neighbours: bool
    include_picture: bool
    section: str
    def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., page_number: _Optional[int] = ..., include_neighbours: _Optional[bool] = ..., include_picture: _Optional[bool] = ..., section: _Optional[str] = ...) -> None: ...

class GetPageResponse(_message.Message):
    __slots__ = ("page", "speech", "previous_page", "next_page", "picture", "metadata", "job_id")
    PAGE_FIELD_NUMBER: _ClassVar[int]
    SPEECH_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_PAGE_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    page: Unit.Page
    speech: _containers.RepeatedCompositeFieldContainer[Unit.Segment]
    previous_page: Unit.Page
    next_page: Unit.Page
    picture: bytes
    metadata: UnitMetadata
    job_id: str
    def __init__(self, page: _Optional[_Union[Unit.Page, _Mapping]] = ..., speech: _Optional[_Iterable[_Union[Unit.Segment, _Mapping]]] = ..., previous_page: _Optional[_Union[Unit.Page, _Mapping]] = ..., next_page: _Optional[_Union[Unit.Page, _Mapping]] = ..., picture: _Optional[bytes] = ..., metadata: _Optional[_Union[UnitMetadata, _Mapping]] = ..., job_id: _Optional[str] = ...) -> None: ...

class SlideVisibility(_message.Message):
    __slots__ = ("page_number", "hidden_until")
    PAGE_NUMBER_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_UNTIL_FIELD_NUMBER: _ClassVar[int]
    page_number: int
    hidden_until: _timestamp_pb2.Timestamp
    def __init__(self, page_number: _Optional[int] = ..., hidden_until: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class UnitSettings(_message.Message):
    __slots__ = ("metadata", "release_time", "slides", "published", "warnings")
    METADATA_FIELD_NUMBER: _ClassVar[int]
    RELEASE_TIME_FIELD_NUMBER: _ClassVar[int]
    SLIDES_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    metadata: UnitMetadata
    release_time: _timestamp_pb2.Timestamp
    slides: _containers.RepeatedCompositeFieldContainer[SlideVisibility]
    published: bool
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, metadata: _Optional[_Union[UnitMetadata, _Mapping]] = ..., release_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., slides: _Optional[_Iterable[_Union[SlideVisibility, _Mapping]]] = ..., published: _Optional[bool] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class DeleteUnitRequest(_message.Message):
    __slots__ = ("unit", "purge")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    PURGE_FIELD_NUMBER: _ClassVar[int]
    unit: UnitKey
    purge: bool
    def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., purge: _Optional[bool] = ...) -> None: ...

class RereadUnitRequest(_message.Message):
    __slots__ = ("unit", "password")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    unit: UnitKey
    password: str
    def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., password: _Optional[str] = ...) -> None: ...

class RestoreUnitRequest(_message.Message):
    __slots__ = ("unit", "job_id", "password")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    unit: UnitKey
    job_id: str
    password: str
    def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., job_id: _Optional[str] = ..., password: _Optional[str] = ...) -> None: ...

class UpdateUnitMetadataRequest(_message.Message):
    __slots__ = ("unit", "metadata")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    unit: UnitKey
    metadata: UnitMetadata
    def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., metadata: _Optional[_Union[UnitMetadata, _Mapping]] = ...) -> None: ...

class UpdateUnitVisibilityRequest(_message.Message):
    __slots__ = ("unit", "release_time", "slides", "keep_release_time", "unhide_all")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    RELEASE_TIME_FIELD_NUMBER: _ClassVar[int]
    SLIDES_FIELD_NUMBER: _ClassVar[int]
    KEEP_RELEASE_TIME_FIELD_NUMBER: _ClassVar[int]
    UNHIDE_ALL_FIELD_NUMBER: _ClassVar[int]
    unit: UnitKey
    release_time: _timestamp_pb2.Timestamp
    slides: _containers.RepeatedCompositeFieldContainer[SlideVisibility]
    keep_release_time: bool
    unhide_all: bool
    def __init__(self, unit: _Optional[_Union[UnitKey, _Mapping]] = ..., release_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., slides: _Optional[_Iterable[_Union[SlideVisibility, _Mapping]]] = ..., keep_release_time: _Optional[bool] = ..., unhide_all: _Optional[bool] = ...) -> None: ...

class IngestFaqRequest(_message.Message):
    __slots__ = ("base_url", "course_id", "faq_id", "question", "answer", "course_name", "course_description", "fingerprint")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    COURSE_ID_FIELD_NUMBER: _ClassVar[int]
    FAQ_ID_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    COURSE_NAME_FIELD_NUMBER: _ClassVar[int]
    COURSE_DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    course_id: int
    faq_id: int
    question: str
    answer: str
    course_name: str
    course_description: str
    fingerprint: str
    def __init__(self, base_url: _Optional[str] = ..., course_id: _Optional[int] = ..., faq_id: _Optional[int] = ..., question: _Optional[str] = ..., answer: _Optional[str] = ..., course_name: _Optional[str] = ..., course_description: _Optional[str] = ..., fingerprint: _Optional[str] = ...) -> None: ...

class DeleteFaqRequest(_message.Message):
    __slots__ = ("base_url", "course_id", "faq_id")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    COURSE_ID_FIELD_NUMBER: _ClassVar[int]
    FAQ_ID_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    course_id: int
    faq_id: int
    def __init__(self, base_url: _Optional[str] = ..., course_id: _Optional[int] = ..., faq_id: _Optional[int] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("base_url", "course_id", "lecture_id", "unit_id", "query", "limit", "min_score", "kinds", "unit_ids", "page_numbers", "skip_reranking")
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    COURSE_ID_FIELD_NUMBER: _ClassVar[int]
    LECTURE_ID_FIELD_NUMBER: _ClassVar[int]
    UNIT_ID_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    UNIT_IDS_FIELD_NUMBER: _ClassVar[int]
    PAGE_NUMBERS_FIELD_NUMBER: _ClassVar[int]
    SKIP_RERANKING_FIELD_NUMBER: _ClassVar[int]
    base_url: str
    course_id: int
    lecture_id: int
    unit_id: int
    query: str
    limit: int
    min_score: float
    kinds: _containers.RepeatedScalarFieldContainer[SearchResponse.Hit.Kind]
    unit_ids: _containers.RepeatedScalarFieldContainer[int]
    page_numbers: _containers.RepeatedScalarFieldContainer[int]
    skip_reranking: bool
    def __init__(self, base_url: _Optional[str] = ..., course_id: _Optional[int] = ..., lecture_id: _Optional[int] = ..., unit_id: _Optional[int] = ..., query: _Optional[str] = ..., limit: _Optional[int] = ..., min_score: _Optional[float] = ..., kinds: _Optional[_Iterable[_Union[SearchResponse.Hit.Kind, str]]] = ..., unit_ids: _Optional[_Iterable[int]] = ..., page_numbers: _Optional[_Iterable[int]] = ..., skip_reranking: _Optional[bool] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("hits", "keywords_only", "reranked")
    class Hit(_message.Message):
        __slots__ = ("kind", "course_id", "lecture_id", "unit_id", "faq_id", "page_number", "start_seconds", "end_seconds", "text", "score", "job_id", "unit_name", "title", "display_number", "metadata", "excerpt", "matches", "section")
        class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            KIND_UNSPECIFIED: _ClassVar[SearchResponse.Hit.Kind]
            SLIDE: _ClassVar[SearchResponse.Hit.Kind]
            DESCRIPTION: _ClassVar[SearchResponse.Hit.Kind]
            SPEECH: _ClassVar[SearchResponse.Hit.Kind]
            FAQ: _ClassVar[SearchResponse.Hit.Kind]
        KIND_UNSPECIFIED: SearchResponse.Hit.Kind
        SLIDE: SearchResponse.Hit.Kind
        DESCRIPTION: SearchResponse.Hit.Kind
        SPEECH: SearchResponse.Hit.Kind
        FAQ: SearchResponse.Hit.Kind
        class Range(_message.Message):
            __slots__ = ("start", "end")
            START_FIELD_NUMBER: _ClassVar[int]
            END_FIELD_NUMBER: _ClassVar[int]
            start: int
            end: int
            def __init__(self, start: _Optional[int] = ..., end: _Optional[int] = ...) -> None: ...
        KIND_FIELD_NUMBER: _ClassVar[int]
        COURSE_ID_FIELD_NUMBER: _ClassVar[int]
        LECTURE_ID_FIELD_NUMBER: _ClassVar[int]
        UNIT_ID_FIELD_NUMBER: _ClassVar[int]
        FAQ_ID_FIELD_NUMBER: _ClassVar[int]
        PAGE_NUMBER_FIELD_NUMBER: _ClassVar[int]
        START_SECONDS_FIELD_NUMBER: _ClassVar[int]
        END_SECONDS_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        SCORE_FIELD_NUMBER: _ClassVar[int]
        JOB_ID_FIELD_NUMBER: _ClassVar[int]
        UNIT_NAME_FIELD_NUMBER: _ClassVar[int]
        TITLE_FIELD_NUMBER: _ClassVar[int]
        DISPLAY_NUMBER_FIELD_NUMBER: _ClassVar[int]
        METADATA_FIELD_NUMBER: _ClassVar[int]
        EXCERPT_FIELD_NUMBER: _ClassVar[int]
        MATCHES_FIELD_NUMBER: _ClassVar[int]
        SECTION_FIELD_NUMBER: _ClassVar[int]
        kind: SearchResponse.Hit.Kind
        course_id: int
        lecture_id: int
        unit_id: int
        faq_id: int
        page_number: int
        start_seconds: float
        end_seconds: float
        text: str
        score: float
        job_id: str
        unit_name: str
        title: str
        display_number: int
        metadata: UnitMetadata
        excerpt: str
        matches: _containers.RepeatedCompositeFieldContainer[SearchResponse.Hit.Range]
        section: str
        def __init__(self, kind: _Optional[_Union[SearchResponse.Hit.Kind, str]] = ..., course_id: _Optional[int] = ..., lecture_id: _Optional[int] = ..., unit_id: _Optional[int] = ..., faq_id: _Optional[int] = ..., page_number: _Optional[int] = ..., start_seconds: _Optional[float] = ..., end_seconds: _Optional[float] = ..., text: _Optional[str] = ..., score: _Optional[float] = ..., job_id: _Optional[str] = ..., unit_name: _Optional[str] = ..., title: _Optional[str] = ..., display_number: _Optional[int] = ..., metadata: _Optional[_Union[UnitMetadata, _Mapping]] = ..., excerpt: _Optional[str] = ..., matches: _Optional[_Iterable[_Union[SearchResponse.Hit.Range, _Mapping]]] = ..., section: _Optional[str] = ...) -> None: ...
    HITS_FIELD_NUMBER: _ClassVar[int]
    KEYWORDS_ONLY_FIELD_NUMBER: _ClassVar[int]
    RERANKED_FIELD_NUMBER: _ClassVar[int]
    hits: _containers.RepeatedCompositeFieldContainer[SearchResponse.Hit]
    keywords_only: bool
    reranked: bool
    def __init__(self, hits: _Optional[_Iterable[_Union[SearchResponse.Hit, _Mapping]]] = ..., keywords_only: _Optional[bool] = ..., reranked: _Optional[bool] = ...) -> None: ...
