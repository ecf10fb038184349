"""Links reach only public or allowed hosts. Every server here is the test's own, on loopback."""

from ipaddress import ip_address

import pytest

from ingest_service.ledger import jobs
from ingest_service.read.links.addresses import is_public
from tests.support.api import Job, refusal
from tests.support.markup_samples import web_page
from tests.support.media import pdf
from tests.support.processes import until


@pytest.fixture(autouse=True)
def _with_a_deck(site):
    site.pages["/deck"] = (200, {}, pdf("a"))


@pytest.fixture
async def trusting(start):
    return await start(allowed_hosts=["127.0.0.1"], max_source_mib=1)


def test_only_public_addresses_pass_the_check():
    private = "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1"
    wrapped = "::1 :: fe80::1 fc00::1 ff02::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::"

    assert [text for text in f"{private} {wrapped}".split() if is_public(ip_address(text))] == []
    assert all(is_public(ip_address(text)) for text in ("93.184.216.34", "2606:2800:220:1::1"))


async def test_by_default_a_private_host_is_not_contacted(api, site):
    for host in ("127.0.0.1", "localhost", "2130706433"):
        assert (await api.ingest(site.link("/deck", host))).error.reason == "SOURCE_FORBIDDEN"
    for link in ("file:///lecture.pdf", "/lecture.pdf", "-i"):
        assert await refusal(api.start({"url": link})) == ("INVALID_ARGUMENT", "SOURCE_FORBIDDEN")
    assert site.asked == []


async def test_a_link_is_unchanged_only_if_its_bytes_are(trusting, site):
    await trusting.publish(site.link("/deck"))

    assert (await trusting.publish(site.link("/deck?another=link"))).unchanged
    site.pages["/deck"] = (200, {}, pdf("b"))
    assert not (await trusting.publish(site.link("/deck"))).unchanged
    assert await trusting.topics() == {"b"}


async def test_each_redirect_is_checked(trusting, site):
    targets = {
        "/near": "/deck",
        "/far": site.link("/deck", "localhost")["url"],
        "/file": "file:///x",
        "/loop": "/loop",
    }
    site.pages |= {path: (302, {"Location": target}, b"") for path, target in targets.items()}

    reasons = [(await trusting.ingest(site.link(path))).error.reason for path in targets]
    assert reasons == ["", "SOURCE_FORBIDDEN", "SOURCE_FORBIDDEN", "SOURCE_DOWNLOAD_FAILED"]


async def test_a_failed_download_is_classified_and_its_signature_is_not_kept(trusting, site):
    site.pages["/huge"] = (200, {"Content-Length": 2**30}, b"")
    site.pages["/short"] = (200, {"Content-Length": 9999}, b"%PDF-")

    for path, reason in (
        ("gone", "SOURCE_DOWNLOAD_FAILED"),
        ("short", "SOURCE_DOWNLOAD_FAILED"),
        ("huge", "LIMIT_EXCEEDED"),
    ):
        job = await trusting.ingest(site.link(f"/{path}?signature=secret"))
        assert job.error.reason == reason
        assert "secret" not in repr(await trusting.service.ledger.read(jobs.get, job.id))


async def test_supersession_aborts_a_download(trusting, site):
    site.pages["/endless"] = (200, {"Content-Length": 9999}, b"%PDF-")
    old = await trusting.start(site.link("/endless"))
    await until(lambda: list(trusting.service.scratch.iterdir()) and site.asked)
    await trusting.publish(pdf("new"))

    assert (await old.finished()).state == Job.SUPERSEDED
    await until(site.hung_up.is_set)
    assert list(trusting.service.scratch.iterdir()) == []


async def test_a_server_that_fails_once_is_asked_again_and_a_login_page_is_no_lecture(trusting, site):
    site.failures["/deck"] = 1
    site.pages["/login"] = (200, {}, b"<!DOCTYPE html><title>Sign in</title>")

    await trusting.publish(site.link("/deck"))
    assert "is a web page" in (await trusting.ingest(site.link("/login"))).error.message


async def test_a_web_page_is_a_lecture_only_where_a_web_page_was_meant(trusting, site):
    for source in (site.put("/watch", web_page()), {"content": web_page(), "name": "deck.pdf"}):
        assert "is a web page" in (await trusting.ingest(source)).error.message
    await trusting.publish(site.put("/notes.html", web_page()))

    assert (await trusting.search("heap leaves")).hits[0].text.startswith("Heaps")
