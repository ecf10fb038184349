"""A model at an OpenAI-compatible endpoint. Cancelling a call closes its connection."""

import asyncio
import json
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from inference_sidecar import contract
from inference_sidecar.contract import Model
from ingest_service.domain.errors import IngestError, Reason
from ingest_service.domain.report import Report, Tokens
from ingest_service.infer import openai_format, openai_stream
from ingest_service.infer.base import FAILURES, TRIES, URGENT_SECONDS, ModelCard, Models
from ingest_service.observe import metrics, traces
from ingest_service.retries import FOR_SERVER, retry
from ingest_service.settings import Endpoint

CALL_SECONDS = 300
CONNECT_SECONDS = 10
OUTAGES = (408, 429, 502, 503, 504)
BAD_REQUESTS = (400, 422)
# What an error from the server raises, and reading an answer of the wrong shape.
BAD_ANSWERS = (ValueError, LookupError, TypeError, AttributeError)
VISION = (Model.DESCRIBE, Model.OCR)


class _Outage(Exception):
    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class _Complaint(ValueError):
    """An error that the server answered with. `body` is its whole text."""

    def __init__(self, status: int, body: str) -> None:
        self.status, self.body, detail = status, body, ""
        if status in (401, 403):  # the server's own words may quote the key
            detail = ": the key was refused"
        else:
            with suppress(ValueError, LookupError, TypeError):
                detail = f": {json.loads(body)['error']['message'][:200]}"
        super().__init__(f"HTTP {status}{detail}")


class EndpointModels(Models):
    def __init__(self, endpoint: Endpoint, wait_seconds: float) -> None:
        self._endpoint = endpoint
        self._wait_seconds = wait_seconds
        key = endpoint.api_key.get_secret_value() if endpoint.api_key else ""
        headers = {"api-key": key} if endpoint.api_version else {"Authorization": f"Bearer {key}"}
        self._client = httpx.AsyncClient(
            base_url=endpoint.url,
            headers=headers if key else {},
            params={"api-version": endpoint.api_version} if endpoint.api_version else {},
            timeout=httpx.Timeout(CALL_SECONDS, connect=CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None),
            verify=_mutual_tls(endpoint.tls) if endpoint.tls else True,
        )
        self._room = asyncio.Semaphore(endpoint.concurrency)
        self._quiet_until = 0.0  # one call's Retry-After holds for all
        self._refused: set[str] = set()  # fields that this server is known not to take

    async def close(self) -> None:
        await self._client.aclose()

    async def card(self, model: Model, *, urgent: bool = False) -> ModelCard:
        endpoint = self._endpoint
        named = {"source": endpoint.model, "options": json.dumps(endpoint.options, sort_keys=True)}
        prompts = {"query_prompt": endpoint.query_prompt, "passage_prompt": endpoint.passage_prompt}
        parameters = openai_format.PARAMETERS[model] | named
        if model is Model.EMBED:  # an unset one must not change the identity that an index has recorded
            parameters |= {name: prompt for name, prompt in prompts.items() if prompt}
        batch_size = endpoint.batch_size if model is Model.EMBED else endpoint.concurrency
        return ModelCard(model, contract.identity(parameters), batch_size, parameters, endpoint.local)

    async def infer(
        self,
        card: ModelCard,
        inputs: Sequence[bytes],
        *,
        label: str = "",
        urgent: bool = False,
        report: Report | None = None,
    ) -> list[bytes]:
        give_up_at, waiting = None, ExitStack()

        async def attempt() -> list[bytes]:
            nonlocal give_up_at
            try:
                return await self._outputs(card.model, inputs, urgent, report)
            except _Outage as outage:
                give_up_at = give_up_at or time.monotonic() + self._wait_seconds
                # A server that names a time is waited for, as long as the job's deadline allows.
                if urgent or (outage.retry_after is None and time.monotonic() >= give_up_at):
                    raise self._failure(card.model, str(outage), urgent) from None
                self._quiet_until = max(self._quiet_until, time.monotonic() + (outage.retry_after or 0))
                if report and outage.retry_after is None and not _is_waiting(report):
                    waiting.enter_context(_shown_as_waiting(report))
                raise

        through_outages = partial(retry, attempt, _Outage, FOR_SERVER)
        with waiting:
            try:
                return await retry(through_outages, BAD_ANSWERS, FOR_SERVER, tries=1 if urgent else TRIES)
            except openai_format.NoText:
                return [b""]
            except BAD_ANSWERS as error:
                is_explained = type(error) in (ValueError, _Complaint)
                cause = str(error) if is_explained else "its answer is not valid"
                raise self._failure(card.model, cause, urgent) from None

    async def _outputs(
        self, model: Model, inputs: Sequence[bytes], urgent: bool, report: Report | None
    ) -> list[bytes]:
        """Ask in the form that this server takes. A model's name cannot tell: Azure's are the operator's."""
        fields = {"model": self._endpoint.model, **self._endpoint.options}
        async with nullcontext() if urgent else self._room:
            while not urgent and (quiet := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(quiet)
            refused = set(self._refused)
            while True:
                path, arguments = openai_format.request(model, inputs, fields, refused)
                try:
                    answer = await self._post(model, path, arguments, urgent)
                    break
                except _Complaint as complaint:
                    is_about_input = complaint.status in (200, *BAD_REQUESTS)  # 200: it came in the stream
                    if model in VISION and is_about_input and openai_format.is_filtered(complaint.body):
                        return [b""]
                    field = openai_format.refused_field(arguments, complaint.body)
                    if complaint.status not in BAD_REQUESTS or not field or field in refused:
                        raise
                    refused.add(field)
        self._refused |= refused  # only now, since a complaint may name a field for another reason
        self._count(answer, report)
        return openai_format.outputs(model, inputs, answer)

    async def _post(self, model: Model, path: str, arguments: dict[str, Any], urgent: bool) -> Any:
        # A Kubernetes Service balances connections, so kept ones would never reach a new pod.
        headers = {} if model is Model.EMBED else {"Connection": "close"}
        try:
            async with (
                asyncio.timeout(URGENT_SECONDS if urgent else CALL_SECONDS),
                self._client.stream("POST", path, headers=headers, **arguments) as response,
            ):
                return await self._answer(response)
        except (httpx.HTTPError, TimeoutError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):  # waiting would not cure it
                raise ValueError(str(error)) from None
            raise _Outage(type(error).__name__) from None

    async def _answer(self, response: httpx.Response) -> Any:
        if response.status_code in OUTAGES:
            raise _Outage(f"HTTP {response.status_code}", _retry_after(response.headers))
        if response.is_success and response.headers.get("content-type", "").startswith("text/event-stream"):
            cap = openai_format.token_cap(self._endpoint.options)
            try:
                answer = await openai_stream.joined(response.aiter_bytes(), cap)
            except httpx.HTTPError:  # no outage, or an input that kills its server would be sent for ever
                raise ValueError("its answer broke off") from None
            if answer.get("error"):
                raise _Complaint(response.status_code, json.dumps(answer))
            return answer
        await response.aread()
        if not response.is_success:
            raise _Complaint(response.status_code, response.text)
        return response.json()

    def _count(self, answer: Any, report: Report | None) -> None:
        if report:
            endpoint = self._endpoint
            used = report.tokens.setdefault(
                endpoint.model, Tokens(0, 0, endpoint.input_cost, endpoint.output_cost)
            )
            read, written = openai_format.tokens(answer)
            used.read, used.written = used.read + read, used.written + written

    def _failure(self, model: Model, cause: str, urgent: bool) -> IngestError:
        return IngestError(
            Reason.SIDECAR_UNAVAILABLE if urgent else FAILURES[model],  # a search then goes by keyword
            f"The {model} endpoint at {self._client.base_url.host} failed ({cause}). "
            "Check it, then try again.",
        )


def _is_waiting(report: Report) -> bool:
    return (progress := report.stages.get("wait")) is not None and progress.done < progress.total


@contextmanager
def _shown_as_waiting(report: Report) -> Iterator[None]:
    """Show that a job waits, in its stages and the metrics, as when it waits for a sidecar."""
    with traces.stage(report, "wait") as progress, metrics.calls_waiting.track_inprogress():
        progress.done, progress.total = 0, 1
        yield
        progress.done = 1


def _mutual_tls(folder: Path) -> ssl.SSLContext:
    authority, key, certificate = (folder / name for name in contract.TLS_FILES)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(authority)
    context.load_cert_chain(certificate, key)
    return context


def _retry_after(headers: httpx.Headers) -> float | None:
    for name, seconds in (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", lambda text: parsedate_to_datetime(text).timestamp() - time.time()),
    ):
        with suppress(KeyError, ValueError):
            return min(max(0.0, seconds(headers[name])), 3600)
    return None
