"""Claims, leases and revocations, against the simulated Artemis."""

import asyncio
import json
import random
import threading

import pytest

from tests.support.api import Job, refusal
from tests.support.artemis import LEASE_SECONDS, Artemis
from tests.support.media import pdf, wav
from tests.support.processes import Server, free_port, until


async def some_more(items, count=3):
    wanted = len(items) + count
    await until(lambda: len(items) >= wanted)


@pytest.mark.parametrize("generation", [2, 3])
async def test_only_free_slots_are_claimed_and_a_revoked_run_stops_in_silence(
    connect, artemis, toys, generation
):
    artemis.generation = generation
    api = await connect(pull=True)
    toys.hold("describe")
    units = [await artemis.upload(number, pdf(f"deck{number}")) for number in (1, 2, 3)]
    await toys.until_busy("describe")
    await some_more(artemis.heartbeats, 6)
    revoked = units[0].run

    assert [unit.phase for unit in units] == ["INGESTING", "INGESTING", "IDLE"]
    with artemis.lock:
        artemis.requeue(1)
        units[0].phase = "FAILED"
    await until(lambda: units[2].run)
    toys.release()
    await artemis.settled()
    assert (revoked.outcome, [unit.done for unit in units]) == (None, [[], [1], [1]])
    assert (await api.jobs(artemis.url, unit_id=1)).jobs[0].state == Job.CANCELLED


async def test_a_revoked_run_holds_its_slot_until_it_has_exited(connect, artemis, monkeypatch):
    api, leaving, carry_on = await connect(pull=True, slots=1), threading.Event(), threading.Event()
    monkeypatch.setattr(
        "ingest_service.pipeline.slides.slides_of", lambda *_: (leaving.set(), carry_on.wait(30))
    )
    await artemis.upload(1, pdf("a"))
    await until(leaving.is_set)
    artemis.requeue(1)

    async def is_cancelled():
        return (await api.jobs(artemis.url)).jobs[0].state == Job.CANCELLED

    await until(is_cancelled)
    await some_more(artemis.heartbeats, 6)
    assert artemis.units[1].phase == "IDLE"
    monkeypatch.undo()
    carry_on.set()
    await artemis.settled()


async def test_a_run_that_a_delete_overtakes_on_its_way_does_not_bring_the_unit_back(connect, artemis):
    api, handed_out, carry_on = await connect(pull=True), threading.Event(), threading.Event()

    def slowly(kind, answer):
        if kind == "claim" and answer[1]:
            handed_out.set()
            carry_on.wait(30)
        return answer

    artemis.after = slowly
    await artemis.upload(1, pdf("a"))
    await until(handed_out.is_set)
    await artemis.ended(await artemis.delete(1))
    carry_on.set()
    await some_more(artemis.claims)

    assert (await api.jobs(artemis.url)).jobs == []


async def test_an_outcome_whose_answer_was_lost_is_not_sent_twice(connect, artemis):
    await connect(pull=True)
    artemis.after = lambda kind, answer: None if kind == "callback" and artemis.units[1].done else answer
    unit = await artemis.upload(1, pdf("a"))
    await until(lambda: unit.done and all(run.was_told for run in artemis.runs.values()))
    await until(lambda: artemis.heartbeats[-1] == [])

    assert unit.done == [1]


async def test_a_claimed_job_that_cannot_start_fails_and_the_rest_go_on(connect, artemis):
    api, claimed = await connect(pull=True, slots=3), []
    with artemis.lock:
        for number in (1, 2, 3):
            await artemis.upload(number, pdf("a"))

        def spoil(kind, answer):
            if kind == "claim" and answer[1] and not claimed:
                claimed.extend(unit.run for unit in artemis.units.values())
                first, second, _ = answer[1]["jobs"]
                del first["pyrisLectureUnit"]["courseId"]
                second["settings"]["artemisBaseUrl"] = "http://other.invalid"
            return answer

        artemis.after = spoil
    await artemis.settled()

    assert [run.outcome["runState"] for run in claimed] == ["FAILED", "FAILED", "FINISHED"]
    assert "courseId" in claimed[0].outcome["error"]["message"]
    assert (await api.jobs("http://other.invalid")).jobs == []


async def test_fault_22_progress_and_leases_go_on_beside_a_slow_model_and_a_hung_artemis(
    connect, artemis, toys
):
    carry_on = threading.Event()
    with Artemis("another-secret") as hung:
        hung.interfere = lambda *_: (carry_on.wait(60), None)[1]
        await connect(pull=True, others=[hung])
        toys.hold("describe")
        await hung.push(1, pdf("b"))
        unit = await artemis.upload(1, pdf("a"))
        run = await until(lambda: unit.run)
        await some_more(run.updates, 12 * LEASE_SECONDS)
        toys.release()
        await artemis.settled()
        carry_on.set()

    assert run.outcome["runState"] == "FINISHED"


async def test_replicas_share_one_boot_id_and_one_claimer_and_a_cold_sidecar_is_only_degraded(
    artemis, postgres, tmp_path, start
):
    shared = {"ledger_url": postgres.new_database(), "sidecar": f"127.0.0.1:{free_port()}"}
    settings = artemis.settings() | {
        "artemis": json.dumps(artemis.settings()["artemis"]),
        "http_port": free_port(),
    }
    api, answers = await start(**shared, **artemis.settings()), []
    with Server("serve", tmp_path / "data", **shared, **settings):
        for artemis.service in (api.http_address, f"http://127.0.0.1:{settings['http_port']}"):
            headers = {"Authorization": artemis.secret, "X-Artemis-Base-Url": "http://other.invalid"}
            answers.append((await artemis.send("GET", "health/", headers=headers)).json())
        for number in range(1, 9):
            await artemis.upload(number, pdf("a"))
        await until(lambda: len(artemis.runs) == 4)
        await some_more(artemis.heartbeats, 20)

    assert {answer["bootId"] for answer in answers} == artemis.boot_ids
    assert (len(artemis.boot_ids), len(artemis.runs), answers[0]["isHealthy"]) == (1, 4, True)
    statuses = {name: module["status"] for name, module in answers[0]["modules"].items()}
    assert statuses.items() >= {"Index": "UP", "Sidecar": "DEGRADED", "Installation": "WARN"}.items()


async def test_fault_25_a_claimed_run_resumes_after_a_kill(artemis, tmp_path, toys):
    settings = artemis.settings() | {"artemis": json.dumps(artemis.settings()["artemis"]), "dead_seconds": 1}
    toys.hold("describe", after=1)
    with Server("serve", tmp_path, sidecar=toys.address, **settings) as server:
        unit = await artemis.upload(1, pdf("a", 6))
        await until(lambda: toys.done("describe"))
        server.kill()
        toys.release()
        server.start()
        await artemis.settled()

    assert (unit.done, len(artemis.boot_ids)) == ([1], 1)
    assert list(tmp_path.glob("processes/*/scratch/*")) == []


async def test_a_course_of_30_units_ends_done_once_with_a_clean_census(stores, connect, artemis, site, toys):
    api, chance = await connect(pull=True, **stores), random.Random(5)
    names, hidden = {}, set()
    toys.order("delay", "describe", 0.03)

    async def upload(number):
        names[number] = f"deck{number}v{chance.randrange(999)}"
        video = site.put(f"/{number}", wav(2, number))["url"] if number % 3 == 0 else ""
        await artemis.upload(number, pdf(names[number], chance.randint(2, 5)), video)

    async def outage():
        await until(lambda: any(unit.run for unit in artemis.units.values()))
        missed, artemis.interfere = [], lambda kind, _: (missed.append(kind), (502, {}))[1]
        await until(lambda: missed.count("heartbeat") > 12 * LEASE_SECONDS)
        artemis.interfere = lambda *_: None

    for number in range(1, 31):
        await upload(number)
    for step in range(60):
        running = [unit.id for unit in artemis.units.values() if unit.run]
        number = chance.choice(running if running and chance.random() < 0.6 else list(artemis.units))
        action = (
            "outage"
            if step == 10
            else chance.choice(["replace", "replace", "rename", "hide", "revoke", "delete"])
        )
        if action == "outage":
            await outage()
        elif action == "replace":
            await upload(number)
        elif action == "rename":
            await artemis.update("metadata", number, lectureUnitName=f"Name {step}")
        elif action == "hide":
            hidden.add(number)
            await artemis.update(
                "visibility", number, slides=[{"slideNumber": 2, "hiddenUntil": "2999-01-01T00:00:00Z"}]
            )
        elif action == "delete":
            await artemis.delete(number)
        else:
            with artemis.lock:
                if artemis.units[number].run:
                    artemis.requeue(number)
        await asyncio.sleep(chance.random() / 10)
    await artemis.settled()

    assert await artemis.findings() == {}
    assert sum(run.was_told and not run.outcome for run in artemis.runs.values()) > 0
    for number in set(range(1, 31)) - artemis.units.keys():
        assert await refusal(api.unit(api.key(number))) == ("NOT_FOUND", "UNIT_NOT_FOUND")
    for number, unit in artemis.units.items():
        stored = await api.unit(api.key(number))
        assert (unit.phase, unit.done.count(unit.version), unit.failures) == ("DONE", 1, 0)
        found = await api.topics(api.key(number))
        # These decks have little in common, so any page of the next one may be taken for a hidden slide.
        assert found == {names[number]} or (not found and number in hidden)
        assert stored.settings.metadata.unit_name == unit.name
        assert (bool(stored.pages[1].text), unit.has_transcript) == (number not in hidden, bool(unit.video))
