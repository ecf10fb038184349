import asyncio

from tests.support.api import Gate
from tests.support.iris import FAQS
from tests.support.media import pdf

OTHER = "https://other.example"


async def answers(api, **scope):
    return [(hit.faq_id, hit.text) for hit in (await api.search("exam", **scope)).hits]


async def test_an_faq_is_added_replaced_and_deleted(any_api, toys):
    await any_api.faq("Is the exam open book?", "No")
    await any_api.faq("Is the exam open book?", "Yes {really}")
    await any_api.faq("Is the exam open book?", "Yes {really}")

    assert toys.calls() == 2
    assert await answers(any_api) == [(1, "Is the exam open book? : Yes {really}")]
    await any_api.delete_faq()
    await any_api.delete_faq()
    assert await answers(any_api) == []


async def test_an_faq_and_a_unit_with_the_same_id_are_apart(any_api):
    await any_api.publish(pdf("a", 1))
    await any_api.faq("exam")

    assert len(await answers(any_api, course_id=1)) == 2
    assert [faq_id for faq_id, _ in await answers(any_api, unit_id=1)] == [0]
    await any_api.delete()
    assert await answers(any_api) == [(1, "exam : yes")]


async def test_a_slow_write_does_not_undo_a_later_write_or_delete(any_api):
    for later, expected in (
        (any_api.faq("exam", "later"), [(1, "exam : later")]),
        (any_api.delete_faq(), []),
    ):
        gate = Gate(any_api.service.embedder, "embed")
        earlier = asyncio.create_task(any_api.faq("exam", "earlier"))
        await gate.reached.wait()
        await later
        gate.open()
        await earlier

        assert await answers(any_api) == expected


async def test_fault_32_equal_faq_ids_of_two_installations_are_apart(any_api):
    await any_api.faq("exam", "ours")
    await any_api.faq("exam", "theirs", base_url=OTHER)
    await any_api.delete_faq()

    assert await answers(any_api, base_url=OTHER) == [(1, "exam : theirs")]


async def test_an_faq_row_that_names_no_installation_is_replaced(iris, start):
    api = await start(**iris.settings)
    old = {"course_id": 1, "faq_id": 1, "question_title": "old", "question_answer": "old"}
    iris.insert(FAQS, [old, old | {"base_url": OTHER}])
    await api.faq("exam")

    rows = {(row["base_url"], row["question_title"]) for row in iris.rows(FAQS)}
    assert rows == {("https://lms.example", "exam"), (OTHER, "old")}
