import os
import signal
from contextlib import AsyncExitStack

import pytest
from hypothesis import settings

from tests.support.api import unit
from tests.support.artemis import Artemis
from tests.support.fake_weaviate import FakeWeaviate
from tests.support.iris import Iris
from tests.support.local import local_service
from tests.support.postgres import PG_CTL, Postgres
from tests.support.processes import free_port
from tests.support.site import Site
from tests.support.toy_sidecar import ToySidecar

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("LECTURE_INGEST_")]:
    del os.environ[name]  # a developer's own service must never be a test's
os.environ["LECTURE_INGEST_LIBREOFFICE"] = ""  # it takes seconds for each file, so tests ask for it
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = (
        "1"  # on busy cores, torch's threads spend their time waiting for each other
    )
# They take minutes, and so begin first.
SLOWEST = ("test_speech", "test_gpu_profiles", "test_main_job", "test_campaigns", "test_describer")

# A shell starts background jobs with SIGINT ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under xdist, a file's tests share a process and its servers. So do all that empty the real Weaviate."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST)
    for item in items:
        values = item.callspec.params.values() if hasattr(item, "callspec") else ()
        is_real = "real_iris" in item.fixturenames or any(it in ("real", "postgres+real") for it in values)
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("weaviate" if is_real else item.path.stem))


@pytest.fixture(scope="session")
def toy_sidecar(tmp_path_factory):
    with ToySidecar(tmp_path_factory.mktemp("toys")) as sidecar:
        yield sidecar


@pytest.fixture
def toys(toy_sidecar):
    toy_sidecar.reset()
    yield toy_sidecar
    toy_sidecar.release()


@pytest.fixture(scope="session")
def postgres():
    if not PG_CTL:
        pytest.skip("PostgreSQL's server is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture
def fake_weaviate():
    with FakeWeaviate() as fake:
        yield fake


@pytest.fixture
def fake_iris(fake_weaviate):
    iris = Iris(fake_weaviate.url, fake_weaviate.grpc_port)
    with iris.client:
        yield iris


@pytest.fixture
def real_iris():
    if not (url := os.environ.get("TEST_WEAVIATE_URL")):
        pytest.skip("TEST_WEAVIATE_URL names no disposable Weaviate server")
    iris = Iris(url, int(os.environ.get("TEST_WEAVIATE_GRPC_PORT", 50051)))
    with iris.client:
        iris.drop_everything()
        yield iris


@pytest.fixture(params=["fake", "real"])
def iris(request):
    return request.getfixturevalue(f"{request.param}_iris")


@pytest.fixture
def serve(tmp_path, toys):
    """Starts the service, with quick toy models unless told otherwise."""
    defaults = {"data": tmp_path / "data", "sidecar": toys.address, "store_wait_seconds": 0.3}
    return lambda **settings: local_service(**defaults | settings)


@pytest.fixture(params=["embedded", "postgres+fake", "postgres+real"])
def stores(request):
    """Settings for each pairing of a ledger and an index."""
    if request.param == "embedded":
        return {}
    iris = request.getfixturevalue(f"{request.param.partition('+')[2]}_iris")
    return iris.settings | {"ledger_url": request.getfixturevalue("postgres").new_database()}


@pytest.fixture
async def start(serve):
    """Like `serve`, but the service lasts until the test ends."""
    async with AsyncExitStack() as stack:
        yield lambda **settings: stack.enter_async_context(serve(**settings))


@pytest.fixture
def s3(monkeypatch):
    """moto's S3 server with the bucket `lectures`, and the variables that lead to it."""
    import boto3  # these two are slow to import
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    for name, value in {
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "DEFAULT_REGION": "us-east-1",
        "ALLOW_HTTP": "true",
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server.port, server.bucket = port, boto3.resource("s3").create_bucket(Bucket="lectures")
    yield server
    server.bucket.objects.delete()  # all of moto's servers in a process share their buckets
    server.stop()


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
async def api(start):
    return await start()


@pytest.fixture
async def any_api(stores, start):
    return await start(**stores)


@pytest.fixture
def artemis():
    with Artemis() as simulated:
        yield simulated
    assert simulated.violations == []


@pytest.fixture
def connect(artemis, start):
    """Starts a service for the simulated Artemis."""

    async def connect(pull=False, others=(), **settings):
        api = await start(**artemis.settings(pull, others) | {"allowed_hosts": ["127.0.0.1"]} | settings)
        for installation in (artemis, *others):
            installation.service = api.http_address
        api.key = lambda number: unit(number, artemis.url)
        return api

    return connect
