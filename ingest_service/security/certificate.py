"""The service's certificate. A renewed one takes over without a restart."""

import logging
import ssl
from pathlib import Path

from ingest_service.network import check_certificate

logger = logging.getLogger(__name__)

CHECK_SECONDS = 10


class Certificate:
    def __init__(self, key: Path, chain: Path) -> None:
        self._key, self._chain = key, chain
        self.pair = self._read()
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.context.load_cert_chain(chain, key)

    async def renew(self) -> None:
        if (pair := self._read()) != self.pair:
            check_certificate(None, self._key, self._chain)  # half of a renewal must not spoil the context
            self.context.load_cert_chain(self._chain, self._key)
            self.pair = pair
            logger.info("Now serving the renewed %s", self._chain)

    def _read(self) -> tuple[bytes, bytes]:
        return self._key.read_bytes(), self._chain.read_bytes()
