"""What happened to one unit, and whether the promises held. Times are the client's monotonic clock."""

import math
from dataclasses import dataclass, field

from tests.support.api import Job

HIDDEN_PAGE = 2
ENDINGS = ("succeeded", "failed", "superseded", "cancelled")


def pages_of(version):
    return set(range(1, 3 + version % 3))


@dataclass
class Change:
    """An upload, a delete, or a hiding or showing of the hidden page. They happen in list order."""

    kind: str
    sent_at: float
    answered_at: float = math.inf
    version: int = 0
    job: object = None
    cancelled: bool = False
    outcome: int = 0  # the job's final state, once it is known
    seen_live_at: float = math.inf


@dataclass
class Read:
    began_at: float
    ended_at: float
    pages: set  # of (version, page)


@dataclass
class History:
    unit: object
    changes: list = field(default_factory=list)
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
            for version, _ in read.pages:
                uploads[version].seen_live_at = min(uploads[version].seen_live_at, read.ended_at)
        problems = [*self._job_problems(), *filter(None, map(self._read_problem, self.reads))]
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

    def _read_problem(self, read):
        versions = {version for version, _ in read.pages}
        if len(versions) > 1:
            return f"mixed read of versions {versions}"
        version = max(versions, default=0)  # 0 is no content
        if version not in {c.version if c else 0 for c in _possible(self.effective(), read)}:
            return f"stale read of version {version}" if version else "empty read"
        hidden = {bool(c) and c.kind == "hide" for c in _possible(self.of_kind("hide", "show"), read)}
        whole = [pages_of(version) - ({HIDDEN_PAGE} if is_hidden else set()) for is_hidden in hidden]
        pages = {page for _, page in read.pages}
        if version and pages not in whole:
            return (
                "hidden slide seen"
                if pages == pages_of(version)
                else f"partial read of version {version}: {pages}"
            )
        return None


def _possible(changes, read):
    """The changes that can have been the latest during a read. None stands for the beginning."""
    possible = [None]
    for change in changes:
        if (change.seen_live_at if change.job else change.answered_at) < read.began_at:
            possible = [change]
        elif change.sent_at < read.ended_at:
            possible.append(change)
    return possible
