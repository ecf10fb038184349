"""Scans, overlays, language and summaries, through the service."""

import pymupdf
from hypothesis import given
from hypothesis import strategies as st

from ingest_service.domain.extracts import extract, sentences, spread
from tests.support.api import UNIT, Job
from tests.support.iris import CHUNKS, SEGMENTS, UNITS
from tests.support.media import pdf, scanned, written
from tests.support.toy_sidecar import ToySidecar


def overlaid(steps):
    """A title page, then one slide with a chart whose points appear one by one."""
    with pymupdf.open(stream=pdf("start", 1, figures=False)) as document:
        for step in range(1, steps + 1):
            page = document.new_page(width=720, height=405)
            page.insert_text((40, 60), "Compounds", fontsize=30)
            page.insert_text(
                (40, 90), "\n".join(f"point{n}" for n in range(1, min(step, 12) + 1)), fontsize=8
            )
            page.insert_text((650, 390), "2 / 2", fontsize=10)
            for bar in range(9):
                page.draw_rect((300 + 30 * bar, 300 - step - 15 * bar, 320 + 30 * bar, 300), fill=(0, 0, 1))
        return document.tobytes()


def on_slide(found):
    return [hit.page_number for hit in found.hits if hit.page_number > 1]


async def test_a_slide_of_23_steps_is_described_once_and_is_one_hit_but_keeps_every_page(iris, start, toys):
    api = await start(**iris.settings)
    await api.publish(overlaid(23))
    steps = (await api.unit()).pages[1:]

    assert len(toys.done("describe")) == len({page.description for page in steps}) == 1
    assert {page.first_step_page_number for page in steps} == {2}
    assert on_slide(await api.search("Compounds point1")) == [24]
    for name in (CHUNKS, SEGMENTS):
        assert {row["page_number"] for row in iris.rows(name, UNIT)} == set(range(1, 25))


async def test_hiding_a_step_hides_what_it_shares_and_leaves_the_earlier_steps_findable(any_api):
    await any_api.publish(overlaid(3))
    await any_api.hide([4])
    found, stored = await any_api.search("Compounds point1 point3 figure"), await any_api.unit()

    assert on_slide(found) == [3]
    assert "point2" in stored.pages[2].text
    assert not any(word in f"{found} {stored}" for word in ("point3", "figure"))
    await any_api.hide([4], until=0)
    assert on_slide(await any_api.search("point1")) == [4]


async def test_iris_sees_nothing_that_derives_from_a_hidden_step(iris, start):
    api = await start(**iris.settings)
    await api.publish(
        overlaid(3), {"transcript": {"segments": [{"end_seconds": 5, "text": "aloud", "display_number": 2}]}}
    )
    await api.hide([4])
    readable = " ".join(iris.readable(UNIT))

    assert "point2" in readable
    assert not any(word in readable for word in ("point3", "figure", "aloud"))
    assert len(iris.rows(SEGMENTS, UNIT)) == 4


async def test_a_scan_is_read_and_without_ocr_it_is_reported(serve):
    async with serve() as api:
        job = await api.publish(scanned(pdf("a", 1)))
        assert ((await api.unit()).pages[0].text[:9], job.warnings) == ("lettering", [])
    async with serve(skip_models=["ocr", "describe"]) as api:
        error = (await api.ingest(scanned(pdf("a", 1)))).error
        assert (error.reason, "OCR is off" in error.message) == ("NO_INGESTIBLE_CONTENT", True)


async def test_fault_08_a_failing_vision_model_is_retried_and_then_fails_the_job(api, toys):
    await api.publish(pdf("old"))
    for model in ("ocr", "describe"):
        toys.reset()
        toys.order("fail", model)
        job = await api.ingest(scanned(pdf("new", 1)))

        assert (job.state, job.error.reason, len(toys.began(model))) == (Job.FAILED, "SLIDE_VISION_FAILED", 3)
    assert await api.topics() == {"old"}


async def test_fault_13_the_whole_deck_decides_its_language(iris, start):
    german = [
        f"Abschnitt {n}\nDie Schlüssel werden sortiert und in breiten Knoten gespeichert." for n in "ABCDE"
    ]
    listing = "Listing\n" + "while the next node is not empty return the first value of this list\n" * 20
    api = await start(**iris.settings)
    await api.publish(written(*german, listing))

    assert (await api.unit()).language == "de"
    assert {row["course_language"] for name in (CHUNKS, UNITS) for row in iris.rows(name, UNIT)} == {"de"}


SPEECH = [(1, "Balanced trees keep every lookup short."), (2, "Hashing {0} needs no order at all.")]
SPOKEN = {
    "transcript": {"segments": [{"end_seconds": n, "text": text, "display_number": n} for n, text in SPEECH]}
}
DECK = written("Trees\nWide nodes", "Hashing\nBuckets", numbers=[1, 2])


async def test_on_a_cpu_summaries_are_extracts_of_slide_and_speech(api, toys):
    await api.publish(DECK, SPOKEN)
    stored = await api.unit()

    assert [page.summary for page in stored.pages] == [
        "Trees\nWide nodes\nBalanced trees keep every lookup short.",
        "Hashing\nBuckets\nHashing {0} needs no order at all.",
    ]
    assert (stored.summary[:13], toys.began("describe")) == ("Trees\nHashing", [])
    await api.hide([2])
    assert "Hashing" not in str(await api.unit())


async def test_a_language_model_writes_the_summaries_and_a_hidden_slide_withholds_the_unit_s(
    iris, start, tmp_path
):
    with ToySidecar(tmp_path / "large", parameters={"summary_prompt": "Summarise."}) as large:
        api = await start(**iris.settings, sidecar=large.address)
        await api.publish(DECK, SPOKEN)
        stored = await api.unit()
        (gate,) = iris.rows(UNITS, UNIT)

        assert stored.pages[1].summary == "summary of Hashing\nBuckets\nHashing {0} needs no order at all."
        assert {row["segment_summary"] for row in iris.rows(SEGMENTS, UNIT)} == {
            it.summary for it in stored.pages
        }
        assert gate["lecture_unit_summary"] == stored.summary
        assert stored.summary.startswith("summary of summary of Trees")
        assert not any("summary" in hit.text for hit in (await api.search("summary")).hits)
        await api.hide([2])
        assert "Hashing" not in f"{iris.readable(UNIT)} {await api.unit()}"


@given(st.text("abcdefg .\n", max_size=2000), st.integers(0, 400))
def test_an_extract_fits_and_is_the_text_s_own_sentences_in_order(text, characters):
    parts = sentences(text)

    assert "".join("".join(parts).split()) == "".join(text.split())
    for chosen in (extract(parts, characters), spread(parts, characters)):
        remaining = iter(parts)
        assert len(" ".join(chosen)) <= characters
        assert all(part in remaining for part in chosen)
