"""A summary of each slide with its speech, and of the unit: by a language model if there is one."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, field, replace

from inference_sidecar.contract import Model
from ingest_service.domain.extracts import extract, sentences, spread
from ingest_service.domain.lecture import NO_NUMBER, NO_PAGE, Lecture, Passage, PassageKind
from ingest_service.observe import traces
from ingest_service.pipeline.passages import SLIDE_BYTES
from ingest_service.pipeline.run import Run
from ingest_service.read.document.cutting import packed
from ingest_service.tasks import blocking, for_each

SUMMARY_CHARACTERS = 800
PROMPT_CHARACTERS = 12_000


@dataclass
class Topic:
    """One slide, or the speech under one stated number if there is no deck."""

    pages: list[int]
    display_number: int = NO_NUMBER
    written: list[Passage] = field(default_factory=list)
    spoken: list[str] = field(default_factory=list)

    def shortened(self, characters: int, with_descriptions: bool) -> str:
        texts = [it.text for it in self.written if with_descriptions or it.kind is PassageKind.SLIDE]
        title, *lines = dict.fromkeys(line for text in texts or [""] for line in text.split("\n"))
        said = sentences(" ".join(self.spoken))
        room = max(characters // 2, characters - sum(len(it) + 1 for it in said)) - len(title)
        slide = "\n".join([title, *extract(sentences("\n".join(lines)), room, title)])
        return f"{slide}\n{' '.join(extract(said, characters - len(slide), slide))}".strip()


async def summarised(run: Run, lecture: Lecture) -> Lecture:
    topics = await blocking(lambda: list(_topics(lecture)))
    by_model = Model.DESCRIBE in run.cards and "summary_prompt" in run.cards[Model.DESCRIBE].parameters
    texts = await (_written(run, topics) if by_model else blocking(lambda: list(map(_extracted, topics))))
    first_passages = {passage.page: passage.text for passage in reversed(lecture.passages)}
    by_page = {page: text for topic, text in zip(topics, texts, strict=True) for page in topic.pages}
    added = [
        Passage(PassageKind.SUMMARY, text, page, display_number=topic.display_number)
        for topic, text in zip(topics, texts, strict=True)
        for page in topic.pages
        # A page's first passage stands in for its summary, so an equal one need not be kept.
        if text and (page == NO_PAGE or text != first_passages[page])
    ]
    if by_model and (outline := "\n".join(spread(list(filter(None, texts)), PROMPT_CHARACTERS))):
        overview = await _ask(run, outline)
        added += [Passage(PassageKind.OVERVIEW, overview)] if overview else []
    await run.embed(added)
    pages = [replace(page, summary=by_page.get(page.number, "")) for page in lecture.pages]
    return replace(lecture, pages=pages, passages=lecture.passages + added)


def _topics(lecture: Lecture) -> Iterator[Topic]:
    on_page, under_number = defaultdict(list), defaultdict(list)
    for passage in lecture.passages:
        on_page[passage.page].append(passage)
        if passage.kind is PassageKind.SPEECH:
            under_number[passage.display_number].append(passage.text)
    if not lecture.pages:
        yield from (Topic([NO_PAGE], number, [], spoken) for number, spoken in sorted(under_number.items()))
    steps = defaultdict(list)
    for page in lecture.pages:
        steps[page.slide].append(page)
    numbers = lecture.citation_numbers
    for pages in steps.values():
        own = [(page, passage) for page in pages for passage in on_page[page.number]]
        written = [
            it
            for page, it in own
            if it.kind is not PassageKind.SPEECH
            and (it.kind is PassageKind.DESCRIPTION or not page.covered_by)
        ]
        spoken = [passage.text for _, passage in own if passage.kind is PassageKind.SPEECH]
        # A transcript's number means every page that bears it.
        number = numbers.get(pages[0].number, NO_NUMBER)
        stated = under_number[number] if number != NO_NUMBER else []
        yield Topic([page.number for page in pages], NO_NUMBER, written, stated or spoken)


def _extracted(topic: Topic) -> str:
    own = [passage.text for passage in topic.written if passage.kind is PassageKind.SLIDE]
    if len(own) == 1 and not topic.spoken:
        return own[0]
    return _fitted(topic.shortened(SUMMARY_CHARACTERS, with_descriptions=False))


async def _written(run: Run, topics: list[Topic]) -> list[str]:
    texts = [""] * len(topics)

    async def prompts() -> AsyncGenerator[tuple[int, str], None]:
        for position, topic in enumerate(topics):
            yield position, await blocking(topic.shortened, PROMPT_CHARACTERS, True)

    async def write(prompt: tuple[int, str]) -> None:
        position, material = prompt
        texts[position] = material and (await _ask(run, material) or _extracted(topics[position]))
        progress.done += 1

    with traces.stage(run.report, "summarise") as progress:
        progress.total = len(topics)
        await for_each(prompts(), write, run.in_flight(Model.DESCRIBE))
    return texts


async def _ask(run: Run, material: str) -> str:
    return _fitted((await run.infer(Model.DESCRIBE, material.encode())).decode())


def _fitted(text: str) -> str:
    return next(packed(text, SLIDE_BYTES), "")
