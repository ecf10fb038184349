"""Weaviate's gRPC port may have another host than its HTTP port, and either may use TLS."""

import asyncio
import ssl
from urllib.parse import urlsplit

import pytest

from tests.support.api import connected
from tests.support.media import pdf
from tests.support.processes import Server
from tests.support.proxy import proxy_to
from tests.support.tls import Authority


@pytest.mark.parametrize("secure", ["grpc", "http", "both"])
async def test_grpc_has_a_host_and_tls_of_its_own(iris, toys, tmp_path, monkeypatch, secure):
    authority = Authority()
    for variable in ("SSL_CERT_FILE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"):
        monkeypatch.setenv(variable, str(authority.issue(tmp_path / "tls") / "ca.crt"))
    monkeypatch.setenv("no_proxy", "127.0.0.1,127.0.0.2")

    def tls(name, host, protocol):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.ca.issue_cert(host).configure_cert(context)
        context.set_alpn_protocols([protocol])
        return context if secure in (name, "both") else None

    async with (
        proxy_to(urlsplit(iris.url).port, "127.0.0.1", tls("http", "127.0.0.1", "http/1.1")) as http,
        proxy_to(iris.grpc_port, "127.0.0.2", tls("grpc", "127.0.0.2", "h2")) as grpc,
    ):
        addresses = {"weaviate_url": http.url, "weaviate_grpc_url": grpc.url}
        server = Server("serve", tmp_path / "data", sidecar=toys.address, embed_model="toy", **addresses)
        await asyncio.to_thread(server.start)  # the proxies run on this loop
        try:
            async with connected(server.address) as api:
                await api.publish(pdf("a"))

                assert await api.topics() == {"a"}
        finally:
            server.kill()
