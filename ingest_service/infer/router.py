"""Sends each model's calls to its endpoint, or else to the sidecar."""

from collections.abc import Mapping, Sequence

from inference_sidecar.contract import Model
from ingest_service.domain.report import Report
from ingest_service.infer.base import ModelCard, Models
from ingest_service.observe import metrics, traces


class Router(Models):
    def __init__(self, hosts: Mapping[Model, Models]) -> None:
        self._hosts = hosts

    def hosts(self, model: Model) -> int:
        return self._hosts[model].hosts(model)

    async def check(self) -> None:
        for host in set(self._hosts.values()):
            await host.check()

    async def prepare(self, model: Model, report: Report) -> bool:
        return await self._hosts[model].prepare(model, report)

    async def card(self, model: Model, *, urgent: bool = False) -> ModelCard:
        return await self._hosts[model].card(model, urgent=urgent)

    async def infer(
        self,
        card: ModelCard,
        inputs: Sequence[bytes],
        *,
        label: str = "",
        urgent: bool = False,
        report: Report | None = None,
    ) -> list[bytes]:
        with (
            traces.span(f"infer {card.model}", inputs=len(inputs)),
            metrics.model_seconds.labels(card.model).time(),
        ):
            return await self._hosts[card.model].infer(
                card, inputs, label=label, urgent=urgent, report=report
            )
