"""Awkward files and printed numbers."""

import json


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
