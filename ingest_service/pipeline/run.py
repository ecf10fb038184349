"""What the stages of one job share."""

from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from dataclasses import dataclass, field

from inference_sidecar.contract import Model
from ingest_service.domain.job import Job
from ingest_service.domain.lecture import Content, Lecture, Passage
from ingest_service.domain.report import Report
from ingest_service.infer.base import ModelCard
from ingest_service.infer.reuse import Results
from ingest_service.observe import traces
from ingest_service.tasks import for_each

# One batch in the model and one waiting, so that it never idles and nothing piles up.
BATCHES_IN_FLIGHT = 2
MOST_HOSTS = 4  # that one job keeps busy, since every batch in flight takes its memory


@dataclass
class Run:
    job: Job
    report: Report
    cards: Mapping[Model, ModelCard]
    results: Results
    vectors: dict[str, bytes] = field(default_factory=dict)

    def in_flight(self, model: Model) -> Callable[[], int]:
        """Return the limit on inputs in flight, as a function: it changes as sidecars come and go."""
        return lambda: self._batches_in_flight(model) * self.cards[model].batch_size

    def _batches_in_flight(self, model: Model) -> int:
        return BATCHES_IN_FLIGHT * min(max(1, self.results.models.hosts(model)), MOST_HOSTS)

    async def infer(self, model: Model, item: bytes, recipe: str | None = None) -> bytes:
        (output,) = await self.results.get(self.job, self.report, self.cards[model], [item], recipe)
        return output

    def with_vectors(self, lecture: Lecture) -> Content:
        return Content(lecture, b"".join(self.vectors[passage.text] for passage in lecture.passages))

    async def embed(self, passages: Iterable[Passage]) -> None:
        """Embed those passages that are not yet in `vectors`, and add the results to it."""
        card = self.cards[Model.EMBED]
        # Texts of like length share a batch, which then needs little padding.
        texts = sorted(dict.fromkeys(it.text for it in passages if it.text not in self.vectors), key=len)

        async def batches() -> AsyncGenerator[list[str], None]:
            for start in range(0, len(texts), card.batch_size):
                yield texts[start : start + card.batch_size]

        async def embed_batch(batch: list[str]) -> None:
            outputs = await self.results.get(self.job, self.report, card, [*map(card.as_passage, batch)])
            self.vectors.update(zip(batch, outputs, strict=True))
            progress.done += len(batch)

        with traces.stage(self.report, "embed") as progress:
            progress.total += len(texts)
            await for_each(batches(), embed_batch, lambda: self._batches_in_flight(Model.EMBED))
