"""Real Triton: batching, cancellation and priority, and the supervisor that keeps it running."""

import asyncio
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from inference_sidecar import supervisor
from inference_sidecar.contract import Model
from inference_sidecar.supervisor import SidecarOptions, Supervisor
from ingest_service.domain.errors import IngestError
from ingest_service.infer.pool import Pool
from ingest_service.infer.triton import Triton
from tests.support.api import Job, connected
from tests.support.media import pdf
from tests.support.processes import Server, run, until
from tests.support.toy_models import digest
from tests.support.toy_sidecar import Toys, ToySidecar, descendants


@pytest.fixture
async def triton(toys):
    pool = Pool([toys.address], None, 5)
    async with pool.watching():
        yield Triton(pool)


async def queue_behind_a_busy_model(triton, toys, model, requests):
    """Returns the calls, once Triton has them all waiting. The model hangs until released."""
    card = await triton.card(model)
    toys.order("hang", model)
    blocker = asyncio.create_task(triton.infer(card, [b"blocker"]))
    await toys.until_busy(model)
    calls = []
    for inputs, options in requests:
        calls.append(asyncio.create_task(triton.infer(card, inputs, **options)))
        await round_trips(triton)
    return blocker, calls


async def round_trips(triton):
    """Triton acknowledges neither a queued request nor a cancel, but it reads a connection in order."""
    for _ in range(20):
        await triton.card(Model.EMBED)


@pytest.fixture
async def full_batch(tmp_path):
    """Sends four inputs as four requests to a Triton that waits until its batch is full."""
    with ToySidecar(tmp_path, batch_seconds=3) as toys:
        client = Triton(Pool([toys.address], None, 5))
        async with client.pool.watching():
            card = await client.card(Model.DESCRIBE)
            yield (
                toys,
                lambda inputs: [
                    asyncio.create_task(client.infer(card, [item], label=digest(item))) for item in inputs
                ],
            )


def described(item):
    return [b"summary of " + item]


async def test_a_cancelled_row_leaves_its_batch_and_its_mates_are_unharmed(full_batch):
    toys, send = full_batch
    mates = [b"first", b"second", b"ends in zeros\0\0"]
    toys.hold("describe")
    loser, *others = send([b"loser", *mates])
    await until(lambda: len(toys.began("describe")) == 4)
    loser.cancel()
    await until(lambda: f"request dropped model=describe id={digest(b'loser')}" in toys.log())
    toys.release()

    assert await asyncio.gather(*others) == [described(item) for item in mates]
    assert digest(b"loser") not in toys.done("describe")


async def test_one_bad_input_does_not_fail_its_batch_mates(full_batch):
    _, send = full_batch
    mates = [b"first", b"second", b"third"]
    bad, *others = send([b"poison", *mates])

    assert await asyncio.gather(*others) == [described(item) for item in mates]
    with pytest.raises(IngestError, match="told to fail"):
        await bad


async def test_a_cancelled_request_that_is_still_queued_is_never_computed(triton, toys):
    requests = [([b"loser"], {}), ([b"other"], {})]
    blocker, (loser, other) = await queue_behind_a_busy_model(triton, toys, Model.DESCRIBE, requests)
    loser.cancel()
    await round_trips(triton)
    toys.release()
    await asyncio.gather(blocker, other)

    assert toys.began("describe") == [digest(b"blocker"), digest(b"other")]


async def test_a_query_overtakes_ingestion(triton, toys):
    batches = [([f"passage {batch} {row}".encode() for row in range(16)], {}) for batch in range(6)]
    blocker, calls = await queue_behind_a_busy_model(
        triton, toys, Model.EMBED, [*batches, ([b"query"], {"urgent": True})]
    )
    toys.release()
    await asyncio.gather(blocker, *calls)

    assert toys.done("embed").index(digest(b"query")) == 1


@pytest.fixture
async def supervised(tmp_path):
    """`serve` with a sidecar of its own."""
    toys = Toys(tmp_path / "toys")
    server = Server(
        "serve", tmp_path / "data", model_repository=toys.repository, sidecar_hang_seconds=2
    ).start()
    async with connected(server.address) as api:
        yield server, toys, api
    server.kill()


@pytest.mark.parametrize(
    ("process", "fault"),
    [
        ("tritonserver", signal.SIGKILL),
        ("tritonserver", signal.SIGSTOP),
        ("triton_python", signal.SIGKILL),
        ("triton_python", "a model that never returns"),
    ],
)
async def test_a_sidecar_that_dies_or_hangs_is_replaced_and_the_job_goes_on(supervised, process, fault):
    server, toys, api = supervised
    await api.publish(pdf("first"))
    before = descendants(server, "triton")
    toys.order("hang" if isinstance(fault, str) else "hold", "describe", 0)
    call = await api.start(pdf("a"))
    await toys.until_busy("describe")
    for victim in [] if isinstance(fault, str) else descendants(server, process):
        victim.send_signal(fault)
    await until(lambda: not any(map(is_alive, before)))
    toys.release()

    assert (await call.finished()).state == Job.SUCCEEDED


def socket_of(server):
    (path,) = {item.laddr for item in descendants(server, "tritonserver")[0].net_connections("unix")} - {""}
    return Path(path)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
async def test_nothing_outlives_the_service(supervised, ending):
    server, toys, api = supervised
    toys.hold("describe")
    await api.start(pdf("a", 60))
    await toys.until_busy("describe")
    family = descendants(server)
    launcher = descendants(server, "tritonserver")[0].ppid()
    regions = [*Path("/dev/shm").glob(f"lecture_ingest_{launcher}_*"), socket_of(server).parent]
    server.process.send_signal(ending)

    await until(lambda: not any(map(is_alive, family)))
    assert len(regions) > 1
    await until(lambda: not any(region.exists() for region in regions))


async def test_every_socket_is_on_loopback_and_the_service_has_no_torch(supervised):
    server, _, api = supervised
    await api.publish(pdf("a"))
    service = psutil.Process(server.process.pid)
    sockets = service.net_connections()

    hosts = {end.ip.removeprefix("::ffff:") for item in sockets for end in (item.laddr, item.raddr) if end}
    assert hosts == {"127.0.0.1"}
    # Whoever reaches a Triton that loads on demand can make it run any code.
    assert [item for process in descendants(server) for item in process.net_connections()] == []
    assert socket_of(server).parent.stat().st_mode & 0o777 == 0o700
    assert not any("torch" in mapping.path for mapping in service.memory_maps())


def test_telemetry_is_off_in_every_model(toys):
    stubs = descendants(toys.server, "triton_python")

    assert len(stubs) == 4
    for variable in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
        assert {stub.environ()[variable] for stub in stubs} == {"1"}


def test_no_model_imports_from_the_folder_that_the_service_was_started_in(tmp_path):
    (tmp_path / "inference_sidecar").mkdir()
    (tmp_path / "inference_sidecar/__init__.py").write_text("raise RuntimeError('an impostor')")
    toys = Toys(tmp_path / "toys")
    for file in toys.repository.glob("*/1/model.py"):  # as the real ones do
        file.write_text(f"import inference_sidecar\n{file.read_text()}")

    with Server("sidecar", tmp_path / "data", cwd=tmp_path, model_repository=toys.repository):
        assert len(toys.loaded()) == 4


def test_a_model_that_cannot_load_ends_the_sidecar_command_with_its_cause(tmp_path):
    done = run("sidecar", "--data", tmp_path / "data", "--port", 0, describe_model=tmp_path, profile="cpu")

    assert done.returncode == 1
    assert "holds no .safetensors weights" in done.stderr


async def test_one_failed_probe_after_the_supervisor_s_own_stall_restarts_nothing(tmp_path, monkeypatch):
    watcher = Supervisor(SidecarOptions(tmp_path, repository=Toys(tmp_path).repository))
    probes, is_ready = [], supervisor._is_ready

    async def fails_once_an_hour_later(client):
        probes.append(client)
        monkeypatch.setattr(supervisor, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3600))
        return len(probes) > 1 and await is_ready(client)

    async with watcher.running():
        monkeypatch.setattr(supervisor, "_is_ready", fails_once_an_hour_later)
        await until(lambda: len(probes) > 2)

    assert watcher.restarts == 0
