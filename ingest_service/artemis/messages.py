"""What Artemis sends. It leaves out nulls, empty strings and empty lists, so all three mean absent."""

import math
from datetime import datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from ingest_service.artemis.runs import Recipient
from ingest_service.domain.unit import (
    LAST_SECOND,
    MAX_PAGE,
    MAX_TEXT,
    Metadata,
    UnitKey,
    VisibilityChange,
    without_credentials,
)

Id = Annotated[int, Field(gt=0, lt=2**63)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
# It goes into a header, or into a path.
Credential = Annotated[str, Field(pattern=r"^\.*[!-\-/-~][!-~]*$", max_length=4096, repr=False)]


class Message(BaseModel):
    # With any constraint, a string must also be whole Unicode, which JSON's escapes need not be.
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True, str_min_length=0)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_values(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {name: value for name, value in values.items() if value not in (None, "", [])}


class RunSettings(Message):
    authentication_token: Credential
    artemis_base_url: str
    run_id: Credential = ""
    variant: str = "default"
    selection: str = "CLOUD_AI"

    @property
    def is_local_only(self) -> bool:
        return self.selection == "LOCAL_AI"

    def recipient(self, subject_id: int | None = None, **traits: bool) -> Recipient:
        run_id = self.run_id or self.authentication_token
        return Recipient(self.artemis_base_url, run_id, self.authentication_token, subject_id, **traits)


class Run(Message):
    settings: RunSettings


class UnitIds(Message):
    course_id: Id
    lecture_id: Id
    lecture_unit_id: Id

    def key(self, base_url: str) -> UnitKey:
        return UnitKey(base_url, self.course_id, self.lecture_id, self.lecture_unit_id)


class Names(UnitIds):
    course_name: Text = ""
    course_description: Text = ""
    lecture_name: Text = ""
    lecture_unit_name: Text = ""
    lecture_unit_link: Text = ""
    video_link: Text = Field("", repr=False)

    @property
    def metadata(self) -> Metadata:
        names = (self.course_name, self.course_description, self.lecture_name, self.lecture_unit_name)
        return Metadata(*names, self.lecture_unit_link, without_credentials(self.video_link))


class Segment(Message):
    start_time: float = 0
    end_time: float = 0
    text: str = ""
    slide_number: int = 0


class Transcription(Message):
    language: str = "en"
    segments: list[Segment] = []


class LectureUnit(Names):
    pdf_file: str = Field("", repr=False)
    attachment_version: int = Field(0, ge=0, lt=2**31)
    transcription: Transcription = Transcription()
    content_fingerprint: Text = ""
    course_language: str = Field("", max_length=50)
    force_reingest: bool = False


class LectureJob(Run):
    pyris_lecture_unit: LectureUnit


class DeletedUnit(UnitIds):
    lecture_id: int = Field(0, ge=0, lt=2**63)  # 0: any


class Deletion(Run):
    pyris_lecture_units: list[DeletedUnit] = Field([], max_length=10_000)


class MetadataUpdate(Names):
    base_url: str


class SlideTime(Message):
    slide_number: int = Field(ge=1, le=MAX_PAGE)
    hidden_until: AwareDatetime | None = None


class VisibilityUpdate(UnitIds):
    base_url: str
    release_date: AwareDatetime | None = None
    slides: list[SlideTime] = []

    @property
    def visibility(self) -> VisibilityChange:
        slides = {slide.slide_number: _seconds(slide.hidden_until) for slide in self.slides}
        return VisibilityChange(_seconds(self.release_date), slides)


class FaqEntry(Message):
    faq_id: Id
    course_id: Id
    question_title: Text = ""
    question_answer: Text = ""
    course_name: Text = ""
    course_description: Text = ""
    content_fingerprint: Text = ""


class FaqJob(Run):
    faq: FaqEntry = Field(alias="pyrisFaqWebhookDTO")

    @property
    def key(self) -> UnitKey:
        return UnitKey(self.settings.artemis_base_url, self.faq.course_id, 0, self.faq.faq_id, is_faq=True)


class Revocations(Message):
    revoked_run_ids: list[str] = []
    revoked_job_tokens: list[str] = []


def _seconds(time: datetime | None) -> float:
    """Convert a time, rounding up so that nothing shows early. "For ever" is the last day of 9999."""
    return float(min(max(0, math.ceil(time.timestamp())), LAST_SECOND)) if time else 0
