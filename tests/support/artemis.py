"""A simulated Artemis: its queue, leases, timers, token checks, transcripts and census rules.

Whatever the service does that Artemis would refuse, or be misled by, goes into `violations`.
"""

import base64
import json
import re
import threading
import time
import uuid
from dataclasses import dataclass, field

import httpx

from tests.support.processes import until
from tests.support.servers import JsonServer

BEAT_SECONDS = 0.1  # for the service; Artemis's own timers below are shortened likewise
LEASE_SECONDS = 3
SILENCE_SECONDS = 20
STALL_SECONDS = 30
PERMANENT = {
    "NO_INGESTIBLE_CONTENT",
    *(f"YOUTUBE_{it}" for it in ("PRIVATE", "LIVE", "TOO_LONG", "UNAVAILABLE")),
}
CALLBACK = re.compile(r"/api/iris/internal/webhooks/ingestion/(faqs/)?runs/([^/]+)/status")
COURSE, LECTURE = 1, 1


@dataclass
class Run:
    id: str
    token: str
    unit: "Unit | None" = None
    is_faq: bool = False
    is_leased: bool = False
    updates: list = field(default_factory=list)
    is_over: bool = False
    was_told: bool = False  # that it is over
    renewed_at: float = field(default_factory=time.monotonic)
    heard_at: float = field(default_factory=time.monotonic)
    progress: tuple = (None, 0)

    @property
    def outcome(self):
        return next((update for update in self.updates if update["runState"] != "RUNNING"), None)

    @property
    def checkpoints(self):
        return [json.loads(update["result"]) for update in self.updates if update.get("result")]


@dataclass
class Unit:
    id: int
    pdf: bytes = b""
    video: str = ""
    name: str = "Unit"
    version: int = 0
    phase: str = "IDLE"
    run: Run | None = None
    force: bool = False
    transcript: dict | None = None
    failures: int = 0
    done: list = field(default_factory=list)  # the version at each FINISHED
    parked: dict = field(default_factory=dict)

    @property
    def fingerprint(self):
        return f"{self.id}-{self.version}"

    @property
    def has_transcript(self):
        return bool(self.transcript) and any(it["slideNumber"] for it in self.transcript["segments"])


class Artemis(JsonServer):
    def __init__(self, secret="the-shared-secret", generation=3):
        super().__init__()
        self.secret, self.generation = secret, generation
        self.units, self.runs, self.violations = {}, {}, []
        self.claims, self.heartbeats, self.boot_ids = [], [], set()
        self.lock = threading.RLock()
        self.interfere = lambda kind, body: None  # may block, or answer in Artemis's place
        self.after = lambda kind, answer: answer
        self.service = None

    def settings(self, pull=True, others=()):
        installations = [{"base_url": it.url, "secret": it.secret, "pull": pull} for it in (self, *others)]
        timers = {"artemis_beat_seconds": BEAT_SECONDS, "artemis_claim_seconds": BEAT_SECONDS}
        return {"artemis": installations, "http_port": 0, **timers}

    # What it asks of the service.

    async def send(self, method, path, body=None, **options):
        options = {"headers": {"Authorization": self.secret}, "json": body} | options
        async with httpx.AsyncClient(
            base_url=self.service, trust_env=False, timeout=60, verify=False
        ) as client:
            return await client.request(method, f"/api/v1/{path}", **options)

    async def hook(self, path, body, run):
        response = await self.send("POST", f"webhooks/{path}", body | {"settings": self.run_settings(run)})
        assert response.status_code == 202, response.text
        return run

    async def upload(self, number, pdf=b"", video=""):
        """As Artemis does it: a delete for changed content, and then the unit waits in the queue."""
        if is_new := number not in self.units:
            self.units[number] = Unit(number, phase="NEW")
        with self.lock:
            unit = self.units[number]
            self._end(unit, "CHANGING")
            unit.transcript = unit.transcript if video == unit.video else None
            unit.pdf, unit.video, unit.version, unit.failures = pdf, video, unit.version + 1, 0
        if not is_new:
            await self.send_delete(number)
        unit.phase = "IDLE"
        return unit

    async def push(self, number, pdf=b"", video="", selection=None, **fields):
        with self.lock:
            unit = self.units.setdefault(number, Unit(number))
            self._end(unit, "CHANGING")
            unit.transcript = unit.transcript if video == unit.video else None
            unit.pdf, unit.video, unit.version = pdf, video, unit.version + 1
            job = self.job_for(unit, is_leased=False)
        job["pyrisLectureUnit"] |= fields
        job["settings"]["selection"] = selection
        self.last_job, run = job, unit.run
        response = await self.send("POST", "webhooks/lectures/ingest", job)
        assert response.status_code == 202, response.text
        return run

    async def delete(self, number):
        with self.lock:
            self._end(self.units.pop(number), "DELETED")
        return await self.send_delete(number)

    async def send_delete(self, number, lecture=LECTURE):
        doomed = {"courseId": COURSE, "lectureId": lecture, "lectureUnitId": number}
        return await self.hook("lectures/delete", {"pyrisLectureUnits": [doomed]}, self.new_run())

    async def faq(self, action, number, **fields):
        body = {"pyrisFaqWebhookDTO": {"faqId": number, "courseId": COURSE, **fields}}
        return await self.hook(f"faqs/{action}", body, self.new_run(is_faq=True))

    async def update(self, kind, number, **fields):
        """One that finds no unit is parked, and sent again once the unit is done."""
        ids = {"baseUrl": self.url, "courseId": COURSE, "lectureId": LECTURE, "lectureUnitId": number}
        response = await self.send("POST", f"webhooks/lectures/{kind}", ids | fields)
        if unit := self.units.get(number):
            unit.name = fields.get("lectureUnitName", unit.name)
            unit.parked.pop(kind, None)
            if response.status_code == 404 and "Lecture unit has not been ingested" in response.text:
                unit.parked[kind] = fields
            elif response.status_code not in (202, 503):
                self.violations.append(f"{kind} answered {response.status_code}")
        return response

    async def census(self):
        response = await self.send("GET", f"courses/{COURSE}/ingestion-census", params={"base_url": self.url})
        assert response.status_code == 200, response.text
        return response.json()

    async def findings(self):
        """By unit, why the census would make Artemis requeue or delete it."""
        census = await self.census()
        listed = {entry["lectureUnitId"]: entry for entry in census["units"]}
        found = {number: "orphan" for number in listed if number not in self.units}
        for unit in self.units.values():
            if unit.phase == "DONE" and (why := _fault(unit, listed.get(unit.id), census)):
                found[unit.id] = why
        return found

    async def ended(self, run):
        return await until(lambda: run.outcome)

    async def settled(self):
        async def is_settled():
            self.check_timers()
            for unit in [unit for unit in self.units.values() if unit.phase == "DONE"]:
                for kind, fields in list(unit.parked.items()):
                    await self.update(kind, unit.id, **fields)
            return all(unit.phase in ("DONE", "FAILED") for unit in self.units.values()) and all(
                run.is_over for run in list(self.runs.values())
            )

        await until(is_settled, 120)

    # Its own books.

    def new_run(self, **traits):
        id = str(uuid.uuid4())
        self.runs[id] = Run(id, f"jwt.{uuid.uuid4().hex}" if self.generation == 3 else id, **traits)
        return self.runs[id]

    def run_settings(self, run):
        settings = {"authenticationToken": run.token, "artemisBaseUrl": self.url, "variant": "default"}
        return settings | ({"runId": run.id} if self.generation == 3 else {})

    def job_for(self, unit, is_leased):
        unit.run = self.new_run(unit=unit, is_leased=is_leased)
        unit.phase = "TRANSCRIBING" if unit.video and not unit.has_transcript else "INGESTING"
        fields = {
            "courseId": COURSE,
            "lectureId": LECTURE,
            "lectureUnitId": unit.id,
            "lectureUnitName": unit.name,
            "pdfFile": base64.b64encode(unit.pdf).decode(),
            "attachmentVersion": unit.version,
            "videoLink": unit.video,
            "transcription": unit.transcript,
            "contentFingerprint": unit.fingerprint,
            "forceReingest": unit.force,
        }
        present = {name: value for name, value in fields.items() if value}
        return {
            "lectureUnitId": unit.id,
            "pyrisLectureUnit": present,
            "settings": self.run_settings(unit.run),
        }

    def requeue(self, number, force=False):
        with self.lock:
            self._end(self.units[number], "IDLE")
            self.units[number].force = force

    def check_timers(self):
        with self.lock:
            now = time.monotonic()
            for unit in [unit for unit in self.units.values() if unit.run]:
                run = unit.run
                if run.is_leased and now - run.renewed_at > LEASE_SECONDS:
                    self._end(unit, "IDLE")
                elif now - run.heard_at > SILENCE_SECONDS or (
                    run.progress[0] and now - run.progress[1] > STALL_SECONDS
                ):
                    self.violations.append(f"unit {unit.id} looked stuck")
                    self._end(unit, "IDLE")

    def _end(self, unit, phase):
        if unit.run:
            unit.run.is_over = True
        unit.run, unit.phase = None, phase

    # What the service asks of it.

    def answer(self, request):
        body, found = json.loads(request.body), CALLBACK.fullmatch(request.path)
        kind = "callback" if found else request.path.removeprefix("/api/iris/internal/ingestion/worker/")
        if answer := self.interfere(kind, body):
            return answer
        with self.lock:
            self.check_timers()
            if found:
                answer = self._callback(found[2], bool(found[1]), request.headers["Authorization"], body), {}
            elif request.headers["Authorization"] != self.secret:
                self.violations.append("a wrong secret")
                answer = 403, {}
            else:
                self.boot_ids.add(body["bootId"])
                answer = 200, {"claim": self._claim, "heartbeat": self._heartbeat}[kind](body)
        return self.after(kind, answer)

    def _claim(self, body):
        self.claims.append(body["maxJobs"])
        waiting = [unit for unit in self.units.values() if unit.phase == "IDLE"][: min(body["maxJobs"], 8)]
        return {"jobs": [self.job_for(unit, is_leased=True) for unit in waiting]} if waiting else {}

    def _heartbeat(self, body):
        ids = body["activeRunIds" if self.generation == 3 else "activeJobTokens"]
        self.heartbeats.append(ids)
        self.violations += ["a heartbeat names no run" for id in ids if id not in self.runs]
        for run in (self.runs[id] for id in ids if id in self.runs):
            run.renewed_at, run.was_told = time.monotonic(), run.is_over
        revoked = [id for id in ids if id in self.runs and self.runs[id].is_over]
        return {"revokedRunIds" if self.generation == 3 else "revokedJobTokens": revoked} if revoked else {}

    def _callback(self, id, is_faq, authorization, update):
        run, is_terminal = self.runs.get(id), update["runState"] != "RUNNING"
        if not run or authorization != f"Bearer {run.token}" or is_faq != run.is_faq:
            self.violations.append("a callback with a wrong token or route")
            return 409
        if run.outcome or (is_terminal and run.was_told):
            self.violations.append(f"{update['runState']} after the run was over")
        if run.is_over:
            return 403
        run.updates.append(update)
        run.heard_at, progress = time.monotonic(), (update.get("stageName"), update.get("stageProgress"))
        if update.get("result"):
            self._checkpoint(run.unit, json.loads(update["result"]))
        elif progress[0] and progress != run.progress[0]:
            run.progress = (progress, run.heard_at)
        run.is_over = is_terminal
        if is_terminal and (unit := run.unit):
            failed = update["runState"] == "FAILED"
            unit.failures += failed
            unit.done += [] if failed else [unit.version]
            gives_up = failed and (
                update["error"]["code"] in PERMANENT or unit.failures >= 5 or not run.is_leased
            )
            self._end(unit, "FAILED" if gives_up else "IDLE" if failed else "DONE")
        return 200

    def _checkpoint(self, unit, transcript):
        if any(
            segment.keys() != {"startTime", "endTime", "text", "slideNumber"}
            for segment in transcript["segments"]
        ):
            self.violations.append("a checkpoint with other keys")
        elif unit.phase == "TRANSCRIBING" and transcript["segments"]:
            unit.transcript = transcript
            unit.phase = "INGESTING" if unit.has_transcript else unit.phase


def _fault(unit, entry, census):
    if not entry:
        return "not listed"
    is_outdated = (entry["pipelineVersion"] or 0) < census["currentPipelineVersion"]
    rules = {
        "unit rows": entry["unitRowCount"] != 1,
        "fingerprint": entry["contentFingerprint"] != unit.fingerprint,
        "generations": entry["generationCount"] > 1,
        "no chunks": bool(unit.pdf) and not entry["chunkCount"],
        "no segments": entry["chunkCount"] and not entry["segmentCount"],
        "too few chunks": entry["chunkCount"] < (entry["expectedChunkCount"] or 0),
        "missing pages": entry["missingPageCount"],
        "null numbers": entry["nullDisplayCount"],
        "no speech": unit.has_transcript and not entry["transcriptionCount"],
        "quality": is_outdated and entry["qualityScore"] is not None and entry["qualityScore"] < 0.8,
    }
    return (
        None if entry["truncated"] else next((name for name, is_broken in rules.items() if is_broken), None)
    )
