"""What only a browser shows of the console. It is headless Chromium, or Firefox with TEST_BROWSER=firefox."""

import asyncio
import os
import re
import shutil
from base64 import b64encode

import httpx
import pytest
from playwright.async_api import async_playwright, expect

from ingest_service.domain.unit import Scope
from tests.support.api import Gate, Job
from tests.support.console import LOCAL, UNIT, locked, spoken
from tests.support.media import pdf, subtitles, wav, written
from tests.support.office import presentation

IS_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"
NAMES = ("firefox", "firefox-esr") if IS_FIREFOX else ("chromium", "chromium-browser")
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)
FLAGS = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP *.test 127.0.0.1"]
PREFERENCES = {"network.dns.localDomains": "other.test,rebound.test,console.test", "network.proxy.type": 0}
TOKEN = "a" * 16
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, content] of Object.entries(files)) {
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
  }
  const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.querySelector(".drop").dispatchEvent(event);
}"""
HOLDS_BACK = """() => !dispatchEvent(new Event("beforeunload", { cancelable: true }))"""

expect.set_options(timeout=30_000)


@pytest.fixture
async def page(request):
    if not BROWSER:
        pytest.skip(f"{NAMES[0]} is not installed")
    async with async_playwright() as playwright:
        if IS_FIREFOX:
            options = {"channel": "moz-firefox", "firefox_user_prefs": PREFERENCES}
            browser = await playwright.firefox.launch(executable_path=BROWSER, **options)
        else:
            browser = await playwright.chromium.launch(executable_path=BROWSER, args=FLAGS)
        page, errors = await browser.new_page(timezone_id="Asia/Tokyo"), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        await browser.close()
    # Firefox also reports here what it keeps from another site.
    assert errors == [] or (IS_FIREFOX and "site" in request.fixturenames)


@pytest.fixture
async def console(start):
    return await start(console=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def drop(page, files):
    await page.wait_for_load_state()
    await page.evaluate(DROP, {name: b64encode(content).decode() for name, content in files.items()})


async def name_the_place(page):
    await page.get_by_label("Name of the new course").fill("Algorithms")
    await page.get_by_label("Name of the new lecture").fill("Basics")


async def stored(console, count):
    """The files of each unit by its name, once that many jobs have succeeded."""
    jobs = (await console.jobs(LOCAL)).jobs
    assert [(await console.ended(it.id, LOCAL)).state for it in jobs].count(Job.SUCCEEDED) == count
    entries = await console.service.outline.entries(Scope(LOCAL))
    return {it.names.unit_name: list(map(os.path.basename, it.source_names)) for it in entries if it.live_job}


async def tab_to(page, target):
    for _ in range(40):
        await page.keyboard.press("Tab")
        if await target.evaluate("it => it === document.activeElement"):
            return
    raise AssertionError(f"{target} cannot be reached by keyboard")


async def test_files_are_gathered_into_new_units_and_sent_only_once_confirmed(console, page, tmp_path):
    await page.goto(console.http_address)
    await page.get_by_role("link", name="Add a unit").click()
    await drop(page, {"slides.pdf": pdf("a", 1)})
    await drop(page, {"GMT20400412.wav": wav()})
    await name_the_place(page)
    await expect(page.locator(".draft .files li")).to_have_count(2)
    assert (await page.evaluate(HOLDS_BACK), (await console.jobs(LOCAL)).jobs) == (True, [])
    transfer = Gate(console.service.blobs, "put")
    await button(page, "Add 1 unit").click()
    await transfer.reached.wait()
    await page.get_by_label("Name of the new unit").fill("Week 1")
    transfer.open()
    await expect(page.locator("#status")).to_have_text("Added 1 unit.")
    assert not await page.evaluate(HOLDS_BACK)

    await drop(page, {"Week 2.pdf": pdf("b", 1), "Week 3.pdf": locked(pdf("c", 1), "open"), "b.wav": wav()})
    await page.get_by_label("Move b.wav").focus()
    await page.get_by_label("Move b.wav").select_option("Week 2")
    await button(page, "Add 2 units").click()
    await expect(page.get_by_role("alert")).to_contain_text("Week 3.pdf needs a password")
    await expect(page.get_by_role("alert")).to_be_in_viewport()
    await page.get_by_label("PDF password").fill("open")
    await button(page, "Add 1 unit").click()
    await expect(page.locator(".draft")).to_have_count(0)

    (folder := tmp_path / "term").mkdir()
    files = {"10.pdf": pdf("d", 1), "9.pdf": pdf("e", 1), "9.en.srt": subtitles((0, 1, "Hello"))}
    for name, content in (files | {"9.pptx": b"x", "marks.csv": b"a,b", ".hidden.pdf": b"x"}).items():
        (folder / name).write_bytes(content)
    if IS_FIREFOX:  # its driver cannot choose a folder, so the paths go into the names
        await drop(page, {f"term/{it.name}": it.read_bytes() for it in folder.iterdir()})
    else:
        await page.get_by_label("Choose a folder").set_input_files(folder)
    await expect(page.locator("#left-out")).to_contain_text(re.compile(r"marks\.csv.*9\.pptx"))
    await button(page, "Add 2 units").click()
    await expect(page.locator(".draft")).to_have_count(0)

    assert list((await stored(console, 5)).items()) == [
        ("Week 1", ["slides.pdf", "GMT20400412.wav"]),
        ("Week 2", ["Week 2.pdf", "b.wav"]),
        ("Week 3", ["Week 3.pdf"]),
        ("9", ["9.pdf", "9.en.srt"]),
        ("10", ["10.pdf"]),
    ]
    await page.get_by_role("link", name="Units", exact=True).click()
    await expect(page.locator("main h2, main h3")).to_have_text(["Algorithms", "Basics"])


async def test_a_new_version_keeps_the_rest_supersedes_in_sight_and_can_be_undone(console, page, toys):
    deck = {"content": presentation(), "name": "a.pptx", "include_notes": True}
    first = await console.publish(deck, unit=UNIT, metadata={"unit_name": "Radios"})
    await page.goto(f"{console.http_address}/console/jobs/{first.id[:8]}")
    await page.get_by_role("link", name="Upload a new version").click()
    await drop(page, {"talk.wav": wav()})
    await expect(page.locator(".files .state")).to_have_text(["Kept", "Added"])
    await button(page, "Confirm").click()
    await expect(page.locator(".files .state")).to_have_text(["Kept", "Kept"])
    assert await stored(console, 2) == {"Radios": ["a.pptx", "talk.wav"]}
    assert "answer is 42" in (await console.unit(UNIT)).pages[0].text

    toys.hold("describe", after=1)
    draft, final = (page.locator(".job", has_text=name) for name in ("draft.pdf", "final.pdf"))
    await drop(page, {"draft.pdf": pdf("a", 20)})
    await button(page, "Remove talk.wav").click()
    await expect(page.locator(".files .state")).to_have_text(["Replaced", "Removed"])
    await button(page, "Confirm").click()
    await expect(draft.locator(".progress", has_text="describe")).to_contain_text("of 20 pages")
    await drop(page, {"final.pdf": pdf("a", 21)})
    await button(page, "Confirm").click()
    await expect(draft.locator(".state")).to_have_text("Superseded")
    await page.evaluate("getSelection().selectAllChildren(document.querySelector('.job h2'))")
    toys.release()
    await expect(final.locator(".state")).to_have_text("Succeeded")
    assert await page.evaluate("getSelection().toString()") == "Radios: final.pdf"

    await final.get_by_role("link", name="See the unit").click()
    await page.get_by_text("Remove", exact=True).click()
    await button(page, "Remove this unit").click()
    await expect(page.locator("main")).to_contain_text("was removed")
    await button(page.locator(".versions li", has_text="talk.wav"), "Put back").click()
    await expect(page.locator(".stages")).to_contain_text("publish")
    assert await stored(console, 4) == {"Radios": ["a.pptx", "talk.wav"]}


async def test_a_keyboard_can_upload_see_an_error_and_cancel(console, page, toys):
    toys.hold("describe")
    await page.goto(f"{console.http_address}/console/upload?unit=1")
    for name, content in (("cut.pdf", pdf("a")[:900]), ("whole.pdf", pdf("a"))):
        await (chooser := page.get_by_label("Choose files")).focus()
        await chooser.set_input_files({"name": name, "mimeType": "application/pdf", "buffer": content})
        await expect(page.locator(".files")).to_contain_text(name)
        await tab_to(page, button(page, "Confirm"))
        await page.keyboard.press("Enter")
        await expect(page.locator(".job", has_text=name)).to_be_visible()
    await expect(page.locator(".job .error")).to_contain_text("Export or copy it again")
    await expect(page.locator(".progress", has_text="describe")).to_be_visible()
    await tab_to(page, cancel := page.get_by_role("button", name="Cancel"))
    await console.submit(b"", unit=UNIT)  # the list changes under the focus
    await expect(page.locator(".job")).to_have_count(3)
    await expect(cancel).to_be_focused()
    await page.keyboard.press("Enter")

    await expect(page.locator(".job .state")).to_have_text(["Failed", "Cancelled", "Failed"])


async def test_a_hit_plays_its_recording_with_the_slide_following_and_a_slide_can_be_hidden(console, page):
    deck = written("Trees\nBalanced keys", "Hashes\nBuckets", "Answers\nForty-two", numbers=[7, 8, 9])
    said = spoken((0, 70, "Of branches", 7), (70.5, 72, "Of collisions", 8), (72, 90, "Of solutions", 9))
    job = await console.publish(deck, said, wav(90), unit=UNIT, metadata={"unit_name": "Indexes"})
    await page.goto(f"{console.http_address}/console/search?q=collisions")
    await expect(page.locator(".hit img").first).to_have_js_property("naturalWidth", 800)
    await page.get_by_role("link", name="Play from 01:10").click()
    await expect(page.locator(":target")).to_contain_text("Of collisions")
    line, slide = page.locator(".transcript [aria-current]"), page.locator("#following img")
    await expect(line).to_contain_text("Of solutions")  # it has played on
    await expect(slide).to_have_attribute("src", re.compile("/3$"))
    await button(page, "Play from 00:00").click()
    await expect(slide).to_have_attribute("src", re.compile("/1$"))
    assert await page.locator("audio").evaluate("it => it.currentTime < 60 && !it.paused")
    await page.locator("#page-2 img").click()
    await expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 1920)
    await page.keyboard.press("Escape")

    await page.get_by_label("Hide page 3").click()
    await page.locator("#page-3").get_by_label("Until").fill("2090-01-01T09:00")
    await button(page, "Hide this slide").click()
    await expect(page.locator("#page-3 time")).to_have_attribute("datetime", "2090-01-01T00:00:00+00:00")
    await page.get_by_label("Rename the unit").click()
    await page.get_by_label("New name").fill("  ")
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("Give a name")
    await expect(page.get_by_label("New name")).to_have_value("  ")

    await page.set_viewport_size({"width": 360, "height": 700})
    pages = ("jobs", f"jobs/{job.id}", "units", "units/1/1/1", "search?q=keys", "upload", "upload?unit=1")
    for path in pages:
        await page.goto(f"{console.http_address}/console/{path}")
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path


async def test_markup_in_slides_names_and_queries_stays_text_and_nothing_comes_from_elsewhere(console, page):
    markup, asked = """"'><b id=injected>{{7*7}}""", []
    page.on("request", lambda request: asked.append(request.url))
    names = dict.fromkeys(("course_name", "lecture_name", "unit_name"), markup)
    text = f"Look {markup} ![a](http://other.test/a.png)\n\n$\\frac{{1}}{{2}} \\text{{<b id=injected>}}$\n"
    good = await console.publish(
        {"content": text.encode(), "name": f"{markup}.md"},
        subtitles((0, 1, f"&lt;{markup[3:]}")),
        unit=UNIT,
        metadata=names,
    )
    bad = await console.ingest({"content": b"%PDF-", "name": markup}, unit=UNIT)
    query = httpx.QueryParams(q=markup)
    pages = (
        f"jobs/{good.id}",
        f"jobs/{bad.id}",
        f"units?{query}",
        f"search?{query}",
        "upload",
        "upload?unit=1",
    )
    for path in (*pages, "units/1/1/1"):
        await page.goto(f"{console.http_address}/console/{path}")
        if path.startswith("upload"):
            await drop(page, {markup: b"x"})
            await expect(page.locator(".files")).to_contain_text(markup)
            await button(page, f"Leave out {markup}").click()

        await expect(page.locator("main")).to_contain_text(markup)
        assert await page.locator("#injected").count() == 0
    above, below = await asyncio.gather(*(it.bounding_box() for it in await page.locator("mfrac > *").all()))
    assert above["y"] + above["height"] <= below["y"]
    assert all(url.startswith(console.http_address) for url in asked)


async def test_another_site_can_neither_read_nor_post(console, page, site, toys):
    done = await console.publish(pdf("private"), unit=UNIT)
    toys.hold("describe")
    running = await console.start(pdf("b"), unit=UNIT)
    target, answers = f"{console.http_address}/console", []
    page.on(
        "response", lambda it: answers.append(it.status) if re.search("/console/(?!static)", it.url) else None
    )
    site.pages["/"] = (
        200,
        {"Content-Type": "text/html"},
        f"""
        <img src="{target}/jobs/{done.id}/pages/1"><iframe src="{target}/units/1/1/1"></iframe>
        <form method=post action="{target}/jobs/{running.id}/cancel"><button>Go</button></form>""".encode(),
    )
    for host in ("127.0.0.1", "other.test"):  # another port counts as the same site, and gets cookies
        await page.goto(site.link("/", host)["url"])
        read = await page.evaluate(
            "url => fetch(url).then(it => it.text(), () => 'refused')", f"{target}/units/1/1/1"
        )
        await page.evaluate(
            "url => fetch(url, {method: 'POST', mode: 'no-cors', body: 'x'}).catch(() => 0)",
            f"{target}/files",
        )

        assert (read, await page.locator("img").evaluate("it => it.naturalWidth")) == ("refused", 0)
        assert "private" not in await page.frames[1].content()
        await page.get_by_role("button").click()
        await expect(page.locator("main")).to_contain_text("Another site may not")
    await page.goto(f"{target.replace('127.0.0.1', 'rebound.test')}/units/1/1/1")

    await expect(page.locator("main")).to_contain_text("as 127.0.0.1")
    assert set(answers) == {403}
    assert (await console.job(running.id, LOCAL)).state == Job.RUNNING


async def test_a_token_signs_in_to_its_own_tenant_and_is_not_kept_in_the_browser(start, page):
    api = await start(console=True, tokens=[{"base_url": "https://lms.example", "token": TOKEN}])
    address = api.http_address.replace("127.0.0.1", "console.test")  # no loopback, so no Sec-Fetch-Site
    await page.goto(f"{address}/console/upload")

    async def sign_in(token):
        await page.get_by_label("Token or Artemis secret").fill(token)
        await button(page, "Continue").click()

    await sign_in("wrong")
    await expect(page.get_by_role("alert")).to_contain_text("not valid")
    await sign_in(TOKEN)
    await name_the_place(page)
    await drop(page, {"deck.pdf": pdf("a", 1)})
    await button(page, "Add 1 unit").click()

    await expect(page.locator(".state")).to_have_text("Succeeded")
    await expect(page.locator("header")).to_contain_text("https://lms.example")
    ((cookie),) = await page.context.cookies()
    assert (cookie["httpOnly"], TOKEN in cookie["value"]) == (True, False)
    async with httpx.AsyncClient(trust_env=False, cookies={cookie["name"]: cookie["value"]}) as client:
        for origin, status in ((api.http_address, 200), ("http://other.test", 403), ("", 403)):
            posted = await client.post(
                f"{api.http_address}/console/files", content=b"x", headers={"Origin": origin}
            )
            assert posted.status_code == status
        await client.post(f"{api.http_address}/console/sign-out", headers={"Origin": api.http_address})
    await expect(page.locator("#offline")).to_contain_text("You are signed out")
