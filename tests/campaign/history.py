"""What happened to one unit, and whether the promises held. Times are the client's monotonic clock."""

import math
import time
from dataclasses import dataclass, field

from tests.campaign.decks import pages_of
from tests.support.api import Job

ENDINGS = ("succeeded", "failed", "superseded", "cancelled")


@dataclass(eq=False)
class Change:
    """An upload, a cancel, a delete, a hiding or showing of one page, or a showing of all."""

    kind: str
    sent_at: float
    answered_at: float = math.inf
    version: int = 0
    slides: tuple = ()
    page: int = 0
    sent_ns: int = field(default_factory=time.time_ns)  # to compare with a job's own times
    job: object = None
    cancelled: bool = False
    outcome: int = 0  # the job's final state, once it is known
    seen_live_at: float = math.inf


@dataclass
class Read:
    began_at: float
    ended_at: float
    pages: set  # of `Seen`


@dataclass
class Statement:
    """What a hiding or showing meant: some lines of one slide. The checker knows no page numbers."""

    change: Change
    version: int = 0  # of the deck that it spoke of
    slide: int = 0
    lines: frozenset = frozenset()


@dataclass
class History:
    unit: object
    changes: list = field(default_factory=list)  # each is sent once the one before was answered
    reads: list = field(default_factory=list)

    def of_kind(self, *kinds):
        return [change for change in self.changes if change.kind in kinds]

    def effective(self):
        """The changes that replaced the unit's content."""
        return [
            c for c in self.of_kind("upload", "delete") if c.kind == "delete" or c.job.state == Job.SUCCEEDED
        ]

    def violations(self):
        uploads = {change.version: change for change in self.of_kind("upload")}
        for read in self.reads:
            for version, *_ in read.pages:
                uploads[version].seen_live_at = min(uploads[version].seen_live_at, read.ended_at)
        said = list(self._statements())
        found = (self._version_problem(it) or self._hiding_problem(it, uploads, said) for it in self.reads)
        problems = [*self._job_problems(), *filter(None, found)]
        return [f"unit {self.unit.unit_id}: {problem}" for problem in problems]

    def _job_problems(self):
        ordered = self.of_kind("upload", "delete")
        for change, following in zip(ordered, [*ordered[1:], None], strict=True):
            if not (job := change.job):
                continue
            allowed = {Job.SUCCEEDED, *([Job.CANCELLED] if change.cancelled else [])}
            if following:
                allowed.add(Job.SUPERSEDED if following.job else Job.CANCELLED)
            endings = [event.text for event in job.events if event.text.startswith(ENDINGS)]
            if job.state not in allowed and job.error.reason != "CRASHED":
                yield f"job of version {change.version} is {Job.State.Name(job.state)} {job.error.message}"
            elif len(endings) != 1:
                yield f"job of version {change.version} reported {endings}"
            elif job.state == Job.SUPERSEDED and job.superseded_by != following.job.id:
                yield f"job of version {change.version} names the wrong successor"
            elif (
                following
                and following.job
                and job.end_time.ToNanoseconds() > following.job.create_time.ToNanoseconds()
            ):
                yield f"stale winner: version {change.version} ended after its successor was accepted"

    def _version_problem(self, read):
        versions = {seen.version for seen in read.pages}
        if len(versions) > 1:
            return f"mixed read of versions {versions}"
        version = max(versions, default=0)  # 0 is no content, or none that is readable
        if version and version not in {c.version for c in _possible(self.effective(), read) if c}:
            return f"stale read of version {version}"
        return None

    def _hiding_problem(self, read, uploads, said):
        """Look for a line that must be hidden, and for a slide that is missing for no reason."""
        # What was said before the last showing of all slides no longer counts.
        resets = [it for it in self.of_kind("show all") if it.answered_at < read.began_at]
        since = resets[-1].sent_at if resets else -math.inf
        said = [it for it in said if since < it.change.sent_at < read.ended_at]
        if not read.pages:
            versions = [c.version if c else 0 for c in _possible(self.effective(), read)]
            is_fine = any(not it or not self._needed(uploads[it], said, since, read) for it in versions)
            return None if is_fine else "empty read"
        version = next(iter(read.pages)).version
        secret = set()
        for it in said:
            lines = {(it.slide, line) for line in it.lines}
            if it.change.kind == "show all":
                secret.clear()
            elif it.change.kind == "hide" and it.change.answered_at < read.began_at:
                secret |= lines
            elif it.change.kind == "show" and it.version <= version:  # older content must stay safe
                secret -= lines
        if leaks := {
            it for it in read.pages for line in range(1, it.last_line + 1) if (it.slide, line) in secret
        }:
            return f"hidden slide seen: {min(leaks)}"
        if missing := self._needed(uploads[version], said, since, read) - {it.slide for it in read.pages}:
            return f"partial read of version {version}, without slides {missing}"
        return None

    def _needed(self, upload, said, since, read):
        """The slides of a version that nothing may hide.

        If a hidden slide is missing from a deck, the service may take any slide for it that is new there.
        """
        uploads = [it for it in self.of_kind("upload") if it.sent_at < read.ended_at]
        live = [it.sent_at for it in uploads if it.seen_live_at < since]
        decks = [{slide.id for slide in it.slides} for it in uploads if it.sent_at >= max(live, default=0)]
        lasting = set.intersection(*decks)
        hidden = {it.slide for it in said if it.change.kind == "hide"}
        return ({slide.id for slide in upload.slides} if hidden <= lasting else lasting) - hidden

    def _statements(self):
        """Work out which deck each update spoke of: the unfinished one, the live one, or else the next."""
        live = coming = None
        for at, change in enumerate(self.changes):
            has_failed = (
                coming and coming.job.error.reason and coming.job.end_time.ToNanoseconds() < change.sent_ns
            )
            if has_failed or change.kind in ("upload", "cancel", "delete"):
                live = coming if coming and coming.job.state == Job.SUCCEEDED else live
                live, coming = None if change.kind == "delete" else live, change if change.job else None
            if change.kind == "show all":
                yield Statement(change)
            elif change.page and (
                deck := coming or live or next((c for c in self.changes[at:] if c.job), None)
            ):
                yield Statement(change, deck.version, *pages_of(deck.slides)[change.page - 1])


def _possible(changes, read):
    """The changes that can have been the latest during a read. None stands for the beginning."""
    possible = [None]
    for change in changes:
        if (change.seen_live_at if change.job else change.answered_at) < read.began_at:
            possible = [change]
        elif change.sent_at < read.ended_at:
            possible.append(change)
    return possible
