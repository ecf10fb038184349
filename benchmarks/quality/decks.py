"""Awkward files, printed numbers, and finding the page that answers a question."""

import json
import time
from collections import Counter

from tests.support.api import unit

STAGES = {"text layer": ["ocr"], "with OCR": []}
TOP = 5


async def odd_files(serve, _, options):
    expected, wrong = json.loads((options.corpus / "odd/expected.json").read_bytes()), 0
    async with serve() as api:
        for name, wanted in expected.items():
            source = {"content": (options.corpus / "odd" / name).read_bytes(), "include_notes": True}
            problems = []
            if "password" in wanted and (await api.ingest(source)).error.reason != "PDF_PASSWORD_REQUIRED":
                problems.append("opens without its password")
            job = await api.ingest(source | {"password": wanted.get("password", "")})
            problems += [job.error.message] if job.error.reason else _differences(await api.unit(), wanted)
            wrong += bool(problems)
            if problems:
                print(f"  {name}: {'; '.join(problems)}")
    print(f"Odd files: {len(expected) - wrong} of {len(expected)} as expected")


def _differences(stored, wanted):
    text = " ".join(word for page in stored.pages for word in page.text.split())
    numbered = [page for page in stored.pages if page.page_number]
    problems = [f"lacks {it!r}" for it in wanted.get("contains", []) if " ".join(it.split()) not in text]
    if len(numbered) != (wanted.get("pages", len(numbered)) or 0):
        problems.append(f"has {len(numbered)} pages")
    if (labels := [page.label for page in numbered]) != wanted.get("labels", labels):
        problems.append(f"has the labels {labels}")
    return problems


async def printed_numbers(serve, _, options):
    right = pages = 0
    async with serve() as api:
        for name, wanted in json.loads((options.corpus / "page-numbers.json").read_bytes()).items():
            await api.publish((options.corpus / "decks" / name).read_bytes())
            found = [None if it.display_number < 0 else it.display_number for it in (await api.unit()).pages]
            right += sum(one == other for one, other in zip(found, wanted, strict=True))
            pages += len(wanted)
    print(f"Printed numbers: {right} of {pages} pages right")


async def questions(serve, _, options):
    asked = [
        json.loads(line) for line in (options.corpus / "questions.jsonl").read_text().splitlines() if line
    ]
    ids = {name: number for number, name in enumerate(sorted({it["deck"] for it in asked}), 1)}
    kinds = Counter(question["kind"] for question in asked)
    for stage, skipped in STAGES.items():  # each reuses the results of the one before
        async with serve(skip_models=skipped) as api:
            began, calls, found = time.perf_counter(), 0, Counter()
            for name, number in ids.items():
                job = await api.publish((options.corpus / "decks" / name).read_bytes(), unit=unit(number))
                calls += job.counters.model_calls
            seconds, ranks = time.perf_counter() - began, 0
            for question in asked:
                hits = (await api.search(question["question"], limit=TOP)).hits
                right = [
                    it.unit_id == ids[question["deck"]] and it.page_number in question["pages"] for it in hits
                ]
                found[question["kind"]] += any(right)
                ranks += 1 / (1 + right.index(True)) if any(right) else 0
        by_kind = ", ".join(f"{kind} {found[kind]} of {count}" for kind, count in kinds.items())
        print(
            f"Top {TOP}, {stage}: {found.total()} of {len(asked)} ({by_kind}), "
            f"MRR {ranks / len(asked):.2f}; {calls} more model calls in {seconds:.0f} s"
        )
