"""The service's settings. Each comes from `LECTURE_INGEST_<NAME>`, unless a flag gives it."""

from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, FilePath, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from inference_sidecar.contract import TLS_FILES, Model
from ingest_service.defaults import GRPC_PORT, HTTP_PORT
from ingest_service.domain.errors import IngestError
from ingest_service.domain.unit import tenant_of
from ingest_service.network import check_certificate, host_and_port, is_loopback, joined_address

MIB = 1 << 20


class Credential(BaseModel, extra="forbid"):  # a mistyped `role` must not leave a token all rights
    base_url: str
    token: SecretStr = Field(min_length=16)
    role: Literal["writer", "reader"] = "writer"
    courses: frozenset[PositiveInt] = Field(frozenset(), min_length=1)

    @model_validator(mode="after")
    def _limits_only_readers(self) -> Self:
        if self.courses and self.role != "reader":
            raise ValueError('Only a token with "role": "reader" can be limited to `courses`.')
        return self


class Installation(BaseModel, extra="forbid"):
    base_url: str
    secret: SecretStr = Field(min_length=1)  # Artemis's own, whatever its length
    pull: bool = True


class Endpoint(BaseModel, extra="forbid"):
    url: str = Field(pattern=r"^https?://[^\s?#]+$")
    model: str
    api_key: SecretStr | None = None
    api_version: str | None = None  # only Azure has one
    tls: Path | None = None  # a folder like that of `sidecar_tls`
    local: bool = False
    concurrency: PositiveInt = 8
    batch_size: PositiveInt = 64
    input_cost: float = 0
    output_cost: float = 0
    options: dict[str, Any] = {}
    query_prompt: str = ""
    passage_prompt: str = ""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LECTURE_INGEST_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        hide_input_in_errors=True,
        frozen=True,
    )

    host: str = Field("127.0.0.1", description="Address to listen on. Others than loopback need tokens")
    port: int = Field(GRPC_PORT, ge=0, le=65535, description="gRPC port; 0 picks a free one")
    http_port: int | None = Field(
        None,
        ge=0,
        le=65535,
        description="HTTP port; 50080, or a free one beside another `PORT` without `ARTEMIS`",
    )
    console: bool = Field(True, description="Serve the web console on the HTTP port")
    data: Path = Field(Path("data"), description="Folder for the embedded stores, logs and scratch")
    tokens: list[Credential] = Field(
        [], description='JSON list of `{"base_url", "token"}`, optionally with `"role"` and `"courses"`'
    )
    role: Literal["all", "api", "worker"] = Field("all", description="Answer calls, run jobs, or both")
    tls_cert: FilePath | None = Field(None, description="PEM certificate chain for gRPC and HTTP")
    tls_key: FilePath | None = Field(None, description="Its PEM key. Both are read again when they change")

    monitor_host: str = Field("127.0.0.1", description="Address of the metrics and the probes")
    monitor_port: int | None = Field(
        None, ge=0, le=65535, description="Their port; without one, they are off"
    )
    log_format: Literal["text", "json"] = Field("text", description="Form of the lines on standard error")

    artemis: list[Installation] = Field([], description='JSON list of `{"base_url", "secret"}`')
    artemis_claim_seconds: PositiveFloat = Field(2, description="Time between two claims")
    artemis_beat_seconds: PositiveFloat = Field(
        5, description="Time between heartbeats, and progress reports"
    )

    ledger_url: SecretStr | None = Field(None, description="`postgresql://...` in place of SQLite")
    ledger_listen_url: SecretStr | None = Field(
        None, description="The same database for `LISTEN`, if `LEDGER_URL` is pooled by transaction"
    )
    blobs_url: str | None = Field(None, description="A shared folder or `s3://bucket/prefix`")
    weaviate_url: str | None = Field(None, description="Weaviate's HTTP address, in place of SQLite")
    weaviate_grpc_port: int = Field(50051, description="Weaviate's gRPC port on the same host")
    weaviate_grpc_url: str | None = Field(
        None,
        pattern=r"^https?://[^\s/?#]+/?$",
        description="Its gRPC address, if the host or the use of TLS differs from HTTP's",
    )
    weaviate_api_key: SecretStr | None = Field(None, description="Weaviate's key, if it needs one")

    sidecar: str | None = Field(None, description="`HOST:PORT,...` of sidecars; a name may stand for many")
    sidecar_host: str = Field("127.0.0.1", description="Address that the `sidecar` command listens on")
    sidecar_tls: Path | None = Field(
        None, description="Folder with `ca.crt`, `tls.crt` and `tls.key`, on both ends"
    )
    profile: Literal["auto", "cpu", "gpu-small", "gpu"] = Field("auto", description="Which models to load")
    device: Literal["auto", "cpu"] = Field("auto", description="`cpu` runs any profile without a GPU")
    describe_model: str | None = Field(
        None,
        description="Hub name or folder of the vision model. Without one, the CPU profile describes nothing",
    )
    transcribe_model: str | None = Field(
        None, description="Hub name or folder of a Parakeet or Whisper model"
    )
    embed_model: str | None = Field(None, description="Hub name or folder of the embedding model")
    rerank_model: str | None = Field(None, description="Hub name or folder of a cross-encoder for search")
    describe_endpoint: Endpoint | None = Field(None, description="JSON: an endpoint in place of that model")
    transcribe_endpoint: Endpoint | None = Field(None, description="JSON: an endpoint in place of that model")
    embed_endpoint: Endpoint | None = Field(None, description="JSON: an endpoint in place of that model")
    skip_models: list[Literal["ocr", "describe", "rerank"]] = Field(
        [], description="JSON list of models not to load or call: `ocr`, `describe`, `rerank`"
    )
    model_repository: Path | None = Field(None, description="A Triton repository in place of ours")

    libreoffice: str = Field(
        "soffice", description="Its command, to draw PPTX and to read older formats. Empty turns it off"
    )

    slots: PositiveInt = Field(2, description="Jobs that a worker runs at once; the same on all")
    max_queued: PositiveInt = Field(20_000, description="Jobs that one tenant may have waiting")
    max_source_mib: PositiveInt = Field(8192, description="Size of one file")
    max_tenant_gib: PositiveFloat = Field(1000, description="Size of all that one tenant stores")
    max_job_mib: PositiveInt = Field(512, description="Size of a job from Artemis, with its PDF in base64")
    max_pages: PositiveInt = Field(2000, description="Pages of one deck")
    max_hours: PositiveFloat = Field(12, description="Length of one recording")
    max_passages: PositiveInt = Field(20_000, description="Passages from one deck's text")
    max_megapixels: PositiveInt = Field(250, description="Size of one picture in a deck or document")
    max_calls_per_minute: PositiveInt = Field(12_000, description="Calls of one tenant to one replica")
    search_cache_mib: PositiveInt = Field(512, description="Memory for each of search's two caches")
    allowed_hosts: list[str] = Field([], description="JSON list of private hosts that links may reach")

    job_seconds: PositiveFloat = Field(6 * 3600, description="Time that a job may spend running")
    upload_seconds: PositiveFloat = Field(60, description="Time in which an upload must bring 64 KiB more")
    read_seconds: PositiveInt = Field(30, description="Time to open a file, or to read one page")
    publish_seconds: PositiveFloat = Field(60, description="Time for one try at writing the index")
    store_wait_seconds: PositiveFloat = Field(30, description="Time a job retries a failing store")
    sidecar_wait_seconds: PositiveFloat | None = Field(
        None, description="Time a job waits for a sidecar, if not until its deadline"
    )
    endpoint_wait_seconds: PositiveFloat = Field(
        60, description="Time a job waits for an endpoint that is down"
    )
    sidecar_hang_seconds: PositiveFloat = Field(30, description="Silence until the sidecar restarts")
    dead_seconds: PositiveFloat = Field(10, description="Silence until a replica counts as dead")
    grace_seconds: float = Field(86_400, ge=0, description="Time to keep unused files and results")
    history_days: float = Field(90, ge=0, description="Time to keep the records of ended jobs")

    @property
    def endpoints(self) -> dict[Model, Endpoint]:
        return {model: found for model in Model if (found := getattr(self, f"{model}_endpoint", None))}

    @property
    def max_tenant_bytes(self) -> int:
        return int(self.max_tenant_gib * 1024 * MIB)

    @property
    def needs_sidecar(self) -> bool:
        return bool(self.sidecar) or len(self.endpoints) < 3

    @property
    def served_http_port(self) -> int | None:
        if self.role == "worker" or not (self.console or self.artemis or self.http_port is not None):
            return None
        if self.http_port is not None:
            return self.http_port
        return HTTP_PORT if self.artemis or self.port == GRPC_PORT else 0  # so that two can run side by side

    @property
    def weaviate_grpc_address(self) -> str:
        """Return the URL of Weaviate's gRPC port. By default, its host and scheme are those of HTTP."""
        http = urlsplit(self.weaviate_url or "")
        address = joined_address(http.hostname or self.weaviate_url or "", self.weaviate_grpc_port)
        return self.weaviate_grpc_url or f"{http.scheme or 'http'}://{address}"

    @property
    def sidecars(self) -> list[str]:
        return [name.strip() for name in (self.sidecar or "").split(",") if name.strip()]

    @property
    def artemis_credentials(self) -> list[Credential]:
        return [Credential.model_construct(base_url=it.base_url, token=it.secret) for it in self.artemis]

    @property
    def grpc_credentials(self) -> list[Credential]:
        """Return the tokens. Without any, Artemis's secrets guard every address but loopback."""
        return self.tokens or ([] if is_loopback(self.host) else self.artemis_credentials)

    @property
    def http_credentials(self) -> list[Credential]:
        """Return the tokens or else Artemis's secrets, also on loopback, where a proxy may lead."""
        return self.tokens or self.artemis_credentials

    @model_validator(mode="after")
    def _connects_safely(self) -> Self:
        for name in self.sidecars:
            host_and_port(name)
        if not (self.sidecar_tls or is_loopback(self.sidecar_host)):
            raise ValueError(
                f"Refusing to run a sidecar on {self.sidecar_host}, where anyone could call it. "
                "Set LECTURE_INGEST_SIDECAR_TLS, or stay on 127.0.0.1."
            )
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("Set both LECTURE_INGEST_TLS_CERT and LECTURE_INGEST_TLS_KEY, or neither.")
        if self.tls_cert and self.tls_key:
            check_certificate(None, self.tls_key, self.tls_cert)
        for model, endpoint in self.endpoints.items():
            if endpoint.tls and not endpoint.url.startswith("https://"):
                raise ValueError(f"The {model} endpoint has `tls`, so its `url` must start with https://.")
        for folder in filter(None, [self.sidecar_tls, *(it.tls for it in self.endpoints.values())]):
            check_certificate(*(folder / name for name in TLS_FILES))
        return self

    @model_validator(mode="after")
    def _is_safe_and_whole(self) -> Self:
        if not self.grpc_credentials and not is_loopback(self.host):
            raise ValueError(
                f"Refusing to listen on {self.host} with no credentials to check. "
                "Set LECTURE_INGEST_TOKENS or LECTURE_INGEST_ARTEMIS, or stay on 127.0.0.1."
            )
        for name, credentials in (("TOKENS", self.tokens), ("ARTEMIS", self.artemis_credentials)):
            try:
                for credential in credentials:
                    tenant_of(credential.base_url)
            except IngestError as error:
                raise ValueError(f"In LECTURE_INGEST_{name}, {error}") from None
        rights = {(it.token, tenant_of(it.base_url), it.role, it.courses) for it in self.tokens}
        if len({entry[:2] for entry in rights}) < len(rights):
            raise ValueError("In LECTURE_INGEST_TOKENS, a token is listed twice with different rights.")
        for name, url in (("LEDGER_URL", self.ledger_url), ("LEDGER_LISTEN_URL", self.ledger_listen_url)):
            if url and not url.get_secret_value().startswith("postgresql://"):
                raise ValueError(f"LECTURE_INGEST_{name} must start with postgresql://.")
        if self.role != "all" and not self.ledger_url:
            raise ValueError("Separate roles share a PostgreSQL ledger. Set LECTURE_INGEST_LEDGER_URL.")
        if self.weaviate_url and not (self.embed_model or self.embed_endpoint):
            raise ValueError(
                "Iris must embed its queries with the model that fills Weaviate, so there is no "
                "default. Set LECTURE_INGEST_EMBED_MODEL or LECTURE_INGEST_EMBED_ENDPOINT."
            )
        return self
