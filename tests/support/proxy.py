"""A TCP proxy on loopback that can end TLS, and break its connections."""

import asyncio
import math
from contextlib import asynccontextmanager, suppress


class Proxy:
    def __init__(self, target_port):
        self.target_port, self.connections = target_port, 0
        self.answer_bytes = math.inf  # how much of its answers each connection passes on
        self.stalls = False  # whether it then goes quiet, instead of closing

    async def serve(self, from_client, to_client):
        self.connections += 1
        from_target, to_target = await asyncio.open_connection("127.0.0.1", self.target_port)
        await asyncio.gather(
            self._pass_on(from_client, to_target, math.inf),
            self._pass_on(from_target, to_client, self.answer_bytes),
        )

    async def _pass_on(self, reader, writer, limit):
        with suppress(OSError):
            while limit > 0 and (piece := await reader.read(min(limit, 2**16))):
                writer.write(piece)
                await writer.drain()
                limit -= len(piece)
        if limit > 0 or not self.stalls:
            writer.close()


@asynccontextmanager
async def proxy_to(port, host="127.0.0.1", tls=None):
    proxy = Proxy(port)
    async with await asyncio.start_server(proxy.serve, host, 0, ssl=tls) as server:
        proxy.url = f"http{'s' if tls else ''}://{host}:{server.sockets[0].getsockname()[1]}"
        yield proxy
