"""TLS on gRPC and HTTP, and in both directions between the service and its sidecar."""

import asyncio

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from inference_sidecar.connection import SERVER_NAME
from ingest_service.settings import Settings
from tests.support.media import pdf
from tests.support.processes import Server, run
from tests.support.tls import Authority
from tests.support.toy_sidecar import Toys


def served_with(folder):
    return {"tls_cert": folder / "tls.crt", "tls_key": folder / "tls.key", "http_port": 0, "console": True}


async def answers_grpc(address, credentials, *options):
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0), *options]
    channel = (
        grpc.aio.secure_channel(address, credentials, options)
        if credentials
        else grpc.aio.insecure_channel(address, options)
    )
    try:
        async with channel:
            return bool(
                await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=10)
            )
    except grpc.aio.AioRpcError:
        return False


async def answers(api, authority):
    """On gRPC, and on HTTP."""
    by_grpc = await answers_grpc(api.address, authority and grpc.ssl_channel_credentials(authority.pem))
    address = api.http_address if authority else api.http_address.replace("https", "http")
    try:
        async with httpx.AsyncClient(
            verify=authority.context if authority else True, trust_env=False
        ) as client:
            return by_grpc, (await client.get(f"{address}/console/jobs")).is_success
    except httpx.TransportError:
        return by_grpc, False


async def test_both_servers_speak_only_tls_and_take_up_a_renewed_certificate(start, tmp_path):
    first, second = Authority(), Authority()
    folder = first.issue(tmp_path / "tls", "127.0.0.1")
    api = await start(**served_with(folder))
    listed = await asyncio.to_thread(run, "jobs", target=api.address, tls_ca=folder / "ca.crt")

    assert listed.stdout == "No jobs.\n"
    assert [await answers(api, it) for it in (first, second, None)] == [(True, True), *[(False, False)] * 2]
    (folder / "tls.key").write_bytes((second.issue(tmp_path / "half", "127.0.0.1") / "tls.key").read_bytes())
    with pytest.raises(ValueError, match="the certificate's own"):
        await api.replica.certificate.renew()
    assert await answers(api, first) == (True, True)
    second.issue(folder, "127.0.0.1")
    await api.replica.certificate.renew()
    assert [await answers(api, it) for it in (first, second)] == [(False, False), (True, True)]


async def test_a_sidecar_with_tls_serves_only_holders_of_its_authority_s_certificates(start, tmp_path):
    ours, foreign = Authority().issue(tmp_path / "ours"), Authority().issue(tmp_path / "foreign")
    with Server(
        "sidecar", tmp_path / "s", sidecar_tls=ours, model_repository=Toys(tmp_path).repository
    ) as sidecar:

        async def is_served(*files):
            credentials = files and grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
            return await answers_grpc(
                sidecar.address, credentials, ("grpc.ssl_target_name_override", SERVER_NAME)
            )

        await (await start(sidecar=sidecar.address, sidecar_tls=ours)).publish(pdf("a"))

        assert await is_served(ours / "ca.crt", ours / "tls.key", ours / "tls.crt")
        assert not await is_served(ours / "ca.crt", foreign / "tls.key", foreign / "tls.crt")
        assert not await is_served(ours / "ca.crt")
        assert not await is_served()


def test_unsafe_or_broken_settings_are_refused_with_their_cause(tmp_path):
    folder = Authority().issue(tmp_path)
    for settings, cause in [
        ({"sidecar_host": "0.0.0.0"}, "anyone could call it"),
        ({"sidecar": "triton"}, "HOST:PORT"),
        ({"tls_cert": folder / "tls.crt"}, "or neither"),
        (served_with(folder) | {"tls_cert": folder / "ca.crt"}, "the certificate's own"),
        ({"sidecar_tls": tmp_path / "nowhere"}, "No such file"),
    ]:
        with pytest.raises(ValueError, match=cause):
            Settings(**settings)
