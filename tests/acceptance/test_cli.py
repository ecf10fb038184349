"""The command line, against a real `serve`."""

import json
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from ingest_service.cli import ingest, main
from ingest_service.cli.client import Client
from tests.support.media import pdf, wav
from tests.support.processes import COMMAND, Server, environment, free_port, run, until


@pytest.fixture(scope="module")
def server(tmp_path_factory, toy_sidecar):
    with Server("serve", tmp_path_factory.mktemp("data"), sidecar=toy_sidecar.address) as server:
        yield server


@pytest.fixture
def cli(server, toys, tmp_path, monkeypatch):
    """Runs a command for a tenant of its own, in a folder with a deck and a talk."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my deck.pdf").write_bytes(pdf("a"))
    (tmp_path / "talk.wav").write_bytes(wav(70))

    def cli(*arguments):
        return run(*arguments, **cli.settings)

    cli.settings = {"target": server.address, "base_url": f"https://lms.example/{tmp_path.name}"}
    cli.json = lambda *arguments: json.loads(cli(*arguments, "--json").stdout)
    return cli


def test_the_json_of_a_job_a_unit_and_a_search_has_every_promised_field(cli):
    job = cli.json("ingest", "my deck.pdf", "talk.wav", "--unit", 7)
    unit, found = cli.json("show", "--unit", 7), cli.json("search", "p2", "--limit", 1)

    assert (job["state"], job["supersededBy"], job["error"]) == (
        "SUCCEEDED",
        "",
        {"reason": "", "message": ""},
    )
    assert job["counters"]["modelCalls"] > job["counters"]["reused"] == 0
    assert unit["pages"][0].keys() >= {"pageNumber", "displayNumber", "label", "text", "description"}
    assert unit["transcript"][0].keys() == {"startSeconds", "endSeconds", "text", "pageNumber"}
    assert unit["transcript"][-1]["endSeconds"] == 70
    (hit,) = found["hits"]
    assert (hit["unitId"], hit["pageNumber"], hit["startSeconds"]) == ("7", 2, 0)
    assert 0.5 < hit["score"] <= 1


def test_a_session_in_plain_text(cli):
    ingested = cli("ingest", "my deck.pdf", "talk.wav")

    assert ingested.returncode == 0
    assert all(stage in ingested.stderr for stage in ("read", "describe", "transcribe", "embed", "publish"))
    assert "unit 1 (my deck), page 2" in cli("search", "Point", "p2").stdout.splitlines()[0]
    assert "Page 3, printed as 3" in cli("show").stdout
    assert "succeeded" in cli("jobs", cli("jobs").stdout.split()[0]).stdout
    assert cli("delete", "--purge").returncode == 0
    assert (cli("show").returncode, cli("search", "p2").stdout) == (1, "Nothing found.\n")


def test_a_file_goes_to_the_unit_of_its_name_and_a_replacement_says_so(cli, tmp_path):
    (tmp_path / "other.pdf").write_bytes(pdf("b"))
    first, second = cli("ingest", "my deck.pdf"), cli("ingest", "other.pdf")
    (tmp_path / "my deck.pdf").write_bytes(pdf("c"))
    third = cli("ingest", "talk.wav", tmp_path / "my deck.pdf")

    chosen = [re.search("Unit .*", it.stderr)[0] for it in (first, second, third)]
    assert chosen == ["Unit 1: my deck", "Unit 2: other", "Unit 1: my deck"]
    assert ["Replaced my deck.pdf (job" in it.stdout for it in (first, second, third)] == [False, False, True]


def test_slides_and_units_are_hidden_and_released(cli):
    cli("ingest", "my deck.pdf")

    assert cli("hide", "--until", "2090-04-12T08:00Z").stdout.startswith(
        "Course 1, lecture 1, unit 1 is hidden until 2090-04-12 08:00:00 UTC."
    )
    assert cli.json("hide", "1-2")["releaseTime"] == "2090-04-12T08:00:00Z"
    assert cli("release").stdout.splitlines() == [
        "Course 1, lecture 1, unit 1 is released.",
        "Pages hidden: 1, 2",
    ]
    cli("unhide", 1)
    assert [bool(page["text"]) for page in cli.json("show")["pages"]] == [True, False, True]
    assert cli("unhide", "--all").stdout.endswith("No page is hidden.\n")
    assert "not a page" in cli("hide", "3-").stderr


@pytest.mark.parametrize(
    ("arguments", "module"), [(["jobs"], "grpc"), (["serve", "--port", "0"], "ingest_service.read.pages")]
)
def test_an_early_ctrl_c_prints_no_traceback(cli, tmp_path, arguments, module):
    """The signal goes to the whole process group, as a terminal's does, while `module` is imported."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal, sys\n"
        f"is_due = lambda event, details: event == 'import' and details[0] == {module!r}\n"
        "is_chosen = 'jobs' in sys.orig_argv or 'forkserver' in ' '.join(sys.orig_argv)\n"
        "sys.addaudithook(lambda *it: is_chosen and is_due(*it) and os.killpg(0, signal.SIGINT))\n"
    )
    settings = environment(**cli.settings, sidecar=f"127.0.0.1:{free_port()}") | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [*COMMAND, *arguments],
        env=settings,
        capture_output=True,
        text=True,
        start_new_session=True,
        timeout=60,
    )

    assert "Traceback" not in done.stderr
    assert done.returncode == (130 if arguments == ["jobs"] else 0)


def test_reread_takes_the_outdated_units_or_all(cli, server):
    first, _ = (cli.json("ingest", "my deck.pdf", "talk.wav", "--unit", number) for number in (1, 2))
    with closing(sqlite3.connect(server.data / "ledger.db")) as ledger, ledger:
        ledger.execute("UPDATE units SET pipeline_version = 1 WHERE live_job = ?", (first["id"],))

    assert ["(outdated)" in line for line in cli("units").stdout.splitlines()] == [True, False]
    assert cli("reread").stdout.splitlines()[-1] == "1 of 1 units read again."
    assert cli("reread").stdout == "0 of 0 units read again.\n"
    assert [job["state"] for job in cli.json("reread", "--all")["jobs"]] == ["SUCCEEDED"] * 2


def test_restore_undoes_a_delete(cli):
    cli("ingest", "my deck.pdf", "--unit", 1)
    before = cli.json("show")["pages"]
    cli("delete")

    assert cli.json("restore")["state"] == "SUCCEEDED"
    assert cli.json("show")["pages"] == before


def test_a_detached_job_can_be_watched_or_cancelled(cli, toys):
    toys.hold("describe")
    first, second = (cli.json("ingest", "my deck.pdf", "--detach", "--unit", number) for number in (1, 2))

    assert cli.json("cancel", first["id"])["state"] == "CANCELLED"
    assert cli("jobs", first["id"], "--watch").returncode == 1
    toys.release()
    assert cli.json("jobs", second["id"], "--watch")["state"] == "SUCCEEDED"


@pytest.mark.parametrize(
    ("interruption", "status", "state"), [("ctrl-c", 130, "CANCELLED"), ("upload", 1, "SUPERSEDED")]
)
async def test_an_interrupted_ingest_does_not_exit_with_zero(cli, toys, interruption, status, state):
    toys.hold("describe")
    command = [*COMMAND, "ingest", "my deck.pdf", "--json"]
    with subprocess.Popen(command, env=environment(**cli.settings), stdout=subprocess.PIPE) as process:
        await toys.until_busy("describe")
        process.send_signal(signal.SIGINT) if interruption == "ctrl-c" else cli(
            "ingest", "talk.wav", "--unit", 1
        )
        job = json.load(process.stdout)

    assert (process.returncode, job["state"]) == (status, state)
    assert cli.json("jobs", job["id"])["state"] == state


def test_errors_name_their_cause_without_a_traceback(cli, tmp_path):
    (tmp_path / "bad\x1b[2J.pdf").write_bytes(b"%PDF-")
    cases = {
        ("ingest", "missing.pdf"): "Cannot read missing.pdf: No such file",
        ("ingest", ".", "talk.wav"): "one folder alone",
        ("ingest", "bad\x1b[2J.pdf"): "PDF_DAMAGED",
        ("ingest", "http://[broken"): "SOURCE_FORBIDDEN",
        ("ingest", "talk.wav", "--base-url", "lms"): "base_url must be",
        ("jobs", "nothing"): "JOB_NOT_FOUND",
        ("jobs", "--target", f"127.0.0.1:{free_port()}"): "Start `lecture-ingest serve`",
        ("serve", "--host", "0.0.0.0"): "no credentials to check",
        ("serve", "--role", "worker"): "LECTURE_INGEST_LEDGER_URL",
        ("serve", "--port", "many"): "LECTURE_INGEST_PORT",
    }
    for arguments, cause in cases.items():
        done = cli(*arguments)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
        assert "Traceback" not in done.stderr
        assert "\x1b" not in done.stderr
    assert cli.json("ingest", "missing.pdf")["error"]["reason"] == "SOURCE_NOT_FOUND"


def test_doctor_says_what_is_unreachable(cli, tmp_path):
    assert cli("doctor").returncode == 0
    with Server("serve", tmp_path / "data", sidecar=f"127.0.0.1:{free_port()}") as lonely:
        checks = cli.json("doctor", "--target", lonely.address)["checks"]

    assert [check["name"] for check in checks if not check["ok"]] == ["sidecar"]
    assert "No service answers" in cli("doctor", "--target", lonely.address).stdout


def test_a_folder_gives_each_deck_a_unit_that_it_keeps_and_goes_on_past_a_bad_file(cli, tmp_path):
    def fill(files):
        for name, content in files.items():
            (path := tmp_path / "decks" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def names():
        return {int(it["unit"]["unitId"]): it["name"] for it in cli.json("units")["units"]}

    cli("ingest", "my deck.pdf", "--name", "By hand")
    fill({"week 10.PDF": pdf("ten"), "week 2.pdf": pdf("two"), "week 2.pptx": b"old", "week 2.wav": wav()})
    fill(
        {
            "week 3.pdf": pdf("cut")[:900],
            "marks.csv": b"a,b",
            "~$week 2.pptx": b"lock",
            "x/week 2.pdf": pdf("x"),
        }
    )
    first = cli("ingest", "decks/")

    assert (first.returncode, first.stdout.splitlines()[-1]) == (1, "3 of 4 units ingested.")
    assert [line.split(":")[0] for line in first.stderr.splitlines()] == [
        "Skipped decks/marks.csv",
        "Skipped decks/week 2.pptx",
        "decks/week 3",
    ]
    assert (before := names()) == {1: "By hand", 2: "decks/week 2", 4: "decks/week 10", 5: "decks/x/week 2"}
    assert cli.json("show", "--unit", 2)["transcript"]
    fill({"week 1.pdf": pdf("one"), "week 3.pdf": pdf("three")})
    second = cli("ingest", tmp_path / "decks", "--json")
    assert (second.returncode, [job["unchanged"] for job in json.loads(second.stdout)["jobs"]]) == (
        0,
        [False, True, False, True, True],
    )
    assert names() == before | {3: "decks/week 1", 6: "decks/week 3"}
    assert "(decks/week 10), page 1" in cli("search", "ten", "p1").stdout

    (tmp_path / "decks/week 10.PDF").rename(tmp_path / "decks/last.pdf")
    (tmp_path / "decks/week 3.pdf").rename(tmp_path / "decks/week 3 solution.pdf")
    shutil.rmtree(tmp_path / "decks/x")
    plan, unchanged = cli.json("ingest", "decks", "--dry-run", "--prune"), names()
    fill({"cut.pdf": pdf("cut")[:900]})
    assert "Unit 5 (decks/x/week 2) stays" in cli("ingest", "decks", "--prune").stderr
    (tmp_path / "decks/cut.pdf").rename(tmp_path / "decks/cut.mp4")
    third = cli("ingest", "decks", "--prune", "--exclude", "week 1.*")

    assert [(it["unitId"], it["name"]) for it in plan["units"][:1] + plan["pruned"]] == [
        (4, "decks/last"),
        (5, "decks/x/week 2"),
        (6, "decks/week 3"),
    ]
    assert unchanged == before | {3: "decks/week 1", 6: "decks/week 3"}
    assert "Unit 3 (decks/week 1) stays, though its file was skipped" in third.stderr
    assert {int(it["unit"]["unitId"]): it["name"] for it in cli.json("units")["units"] if it["jobId"]} == {
        1: "By hand",
        2: "decks/week 2",
        3: "decks/week 1",
        4: "decks/last",
    }


async def test_ctrl_c_cancels_all_of_a_folder_s_jobs(cli, toys, tmp_path):
    for name in "bcd":
        (tmp_path / f"{name}.pdf").write_bytes(pdf(name))
    toys.hold("describe")
    with subprocess.Popen([*COMMAND, "ingest", "."], env=environment(**cli.settings)) as client:
        await until(lambda: len(cli.json("jobs")["jobs"]) == 5)
        client.send_signal(signal.SIGINT)

    assert (client.returncode, {job["state"] for job in cli.json("jobs")["jobs"]}) == (130, {"CANCELLED"})


def test_ctrl_c_cancels_a_folder_s_job_whose_id_has_not_yet_arrived(cli, toys, monkeypatch):
    def interrupted(client, method, request, call=Client.call):
        answer = call(client, method, request)
        if method == "SubmitLecture":
            signal.raise_signal(signal.SIGINT)
        return answer

    monkeypatch.setattr(Client, "call", interrupted)
    toys.hold("describe")
    place = ["--target", cli.settings["target"], "--base-url", cli.settings["base_url"]]
    with pytest.raises(KeyboardInterrupt):
        ingest.run(main._parser().parse_args(["ingest", ".", *place]))

    assert [job["state"] for job in cli.json("jobs")["jobs"]] == ["CANCELLED"]
