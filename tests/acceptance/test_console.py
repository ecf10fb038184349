"""The console in headless Chromium."""

import io
import re
import shutil
from base64 import b64encode

import httpx
import pymupdf
import pytest
from PIL import Image
from playwright.async_api import async_playwright, expect

from tests.support.api import Job, UnitKey
from tests.support.media import pdf, subtitles, written
from tests.support.office import handout, presentation

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP *.test 127.0.0.1"]
LOCAL = "http://localhost"
UNIT = UnitKey(LOCAL, 1, 1, 1)
TOKEN = "a" * 16
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, content] of Object.entries(files)) {
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
  }
  const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.querySelector(".drop").dispatchEvent(event);
}"""

expect.set_options(timeout=30_000)


@pytest.fixture
async def page():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page, errors = await browser.new_page(), []
        page.on("pageerror", errors.append)
        yield page
        await browser.close()
    assert errors == []


@pytest.fixture
async def console(start):
    return await start(console=True)


async def drop(page, files):
    await page.wait_for_load_state()
    await page.evaluate(DROP, {name: b64encode(content).decode() for name, content in files.items()})


async def tab_to(page, target):
    for _ in range(40):
        await page.keyboard.press("Tab")
        if await target.evaluate("it => it === document.activeElement"):
            return
    raise AssertionError(f"{target} cannot be reached by keyboard")


async def has_loaded(picture):
    await expect(picture).to_have_js_property("naturalWidth", 800)


async def test_a_drop_on_a_running_job_shows_the_supersession_happen(console, page, toys):
    toys.hold("describe", after=1)
    await page.goto(console.http_address)
    await page.get_by_role("link", name="Upload a lecture").click()
    await drop(page, {"draft.pdf": pdf("a", 20)})
    draft, final = (page.locator(".job", has_text=name) for name in ("draft.pdf", "final.pdf"))
    await expect(draft.locator(".progress", has_text="describe")).to_contain_text(
        re.compile(r"[1-9]\d* of 20 pages")
    )
    await drop(page, {"final.pdf": pdf("a", 21)})
    await expect(draft.locator(".state")).to_have_text("Superseded")
    toys.release()
    await expect(final.locator(".state")).to_have_text("Succeeded")
    winner, loser = (await console.jobs(LOCAL)).jobs

    await expect(final).to_contain_text(f"Superseded job {loser.id[:8]}")
    await draft.get_by_role("link", name=winner.id[:8]).click()
    await expect(page.locator(".stages strong")).to_have_text(["read", "embed", "describe", "publish"])
    reused = await page.locator("table", has_text="Inputs reused").locator("td:last-child").all_inner_texts()
    assert sum(map(int, reused)) == winner.counters.reused > 0
    await page.get_by_role("link", name="Upload", exact=True).click()
    await expect(page.get_by_label("Unit", exact=True)).to_have_value("2")


async def test_a_keyboard_can_upload_see_an_error_and_cancel(console, page, toys):
    toys.hold("describe")
    page.on("filechooser", lambda _: None)  # Playwright begins to intercept only a moment after this
    await page.goto(f"{console.http_address}/console/upload")
    await tab_to(page, page.locator("input[type=file]"))
    for name, content in (("cut.pdf", pdf("a")[:900]), ("whole.pdf", pdf("a"))):
        async with page.expect_file_chooser() as chooser:
            await page.keyboard.press("Enter")
        await (await chooser.value).set_files(
            {"name": name, "mimeType": "application/pdf", "buffer": content}
        )
        await expect(page.locator(".job", has_text=name)).to_be_visible()
    await expect(page.locator(".error")).to_contain_text("Export or copy it again")
    await expect(page.locator(".progress", has_text="describe")).to_be_visible()
    await tab_to(page, cancel := page.get_by_role("button", name="Cancel"))
    await console.submit(b"", unit=UNIT)  # the list changes under the focus
    await expect(page.locator(".job")).to_have_count(3)
    await expect(cancel).to_be_focused()
    await page.keyboard.press("Enter")

    await expect(page.locator(".state")).to_have_text("Cancelled")


async def test_a_search_leads_to_its_slide_and_to_its_moment_at_every_width(console, page):
    deck = written("Trees\nBalanced keys", "Hashes\nBuckets", "Answers\nForty-two", numbers=[7, 8, 9])
    said = [(0, 70, "Of branches", 7), (70.5, 140, "Of collisions", 8), (140, 150, "Of solutions", 9)]
    fields = ("start_seconds", "end_seconds", "text", "display_number")
    transcript = {"transcript": {"segments": [dict(zip(fields, it, strict=True)) for it in said]}}
    job = await console.publish(deck, transcript, unit=UNIT, metadata={"unit_name": "Indexes"})
    await console.hide([3], unit=UNIT)
    await page.goto(f"{console.http_address}/console/search")
    await page.get_by_role("searchbox").fill("collisions")
    await page.keyboard.press("Enter")
    await has_loaded(page.locator(".hit img").first)
    await expect(page.locator("main")).not_to_contain_text(re.compile("Forty-two|solutions"))
    await page.get_by_role("link", name="Indexes, page 1").click()
    await expect(page.locator(":target")).to_contain_text(
        re.compile("printed as 7.*visible.*Balanced keys", re.S)
    )
    await has_loaded(page.locator(":target img"))
    await page.go_back()
    await page.get_by_role("link", name="Indexes, at 01:10, page 2").click()

    await expect(page.locator(":target")).to_contain_text("Of collisions")
    await expect(page.locator("#page-3")).to_contain_text("Hidden until")
    await expect(page.locator(".transcript li", has_text="Hidden")).to_contain_text("Of solutions")
    fills = await page.locator(".timeline rect").evaluate_all(
        "all => all.map(it => getComputedStyle(it).fill)"
    )
    assert len(set(fills)) == 3
    await page.set_viewport_size({"width": 360, "height": 700})
    for path in (
        "jobs",
        f"jobs/{job.id}",
        "units",
        "units/1/1/1",
        "search?q=keys",
        "upload?unit=1",
        "sign-in",
    ):
        await page.goto(f"{console.http_address}/console/{path}")
        assert await page.evaluate("document.documentElement.scrollWidth") == 360, path


async def test_markup_in_slides_names_and_queries_stays_text_and_nothing_comes_from_elsewhere(console, page):
    markup, asked = """"'><b id=injected>{{7*7}}""", []
    page.on("request", lambda request: asked.append(request.url))
    named = {"unit": UNIT, "metadata": {"unit_name": markup}}
    good = await console.publish(
        {"content": written(markup), "name": markup}, subtitles((0, 1, f"&lt;{markup[3:]}")), **named
    )
    bad = await console.ingest({"content": b"%PDF-", "name": markup}, unit=UNIT)
    query = httpx.QueryParams(q=markup)
    for path in (
        "jobs",
        f"jobs/{good.id}",
        f"jobs/{bad.id}",
        "units",
        "units/1/1/1",
        f"search?{query}",
        "upload?unit=1",
    ):
        await page.goto(f"{console.http_address}/console/{path}")

        await expect(page.locator("main")).to_contain_text(markup)
        assert await page.locator("#injected").count() == 0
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

    await expect(page.locator("main")).to_contain_text("open the console as 127.0.0.1")
    assert set(answers) == {403}
    assert (await console.job(running.id, LOCAL)).state == Job.RUNNING


async def test_a_token_signs_in_to_its_own_tenant_and_is_not_kept_in_the_browser(start, page):
    api = await start(console=True, tokens=[{"base_url": "https://lms.example", "token": TOKEN}])
    address = api.http_address.replace("127.0.0.1", "console.test")  # no loopback, so no Sec-Fetch-Site
    await page.goto(f"{address}/console/upload?unit=5")

    async def sign_in(token):
        await page.get_by_label("Token", exact=True).fill(token)
        await page.get_by_role("button", name="Continue").click()

    await sign_in(TOKEN)
    await expect(page.get_by_label("Unit", exact=True)).to_have_value("5")
    await drop(page, {"deck.pdf": pdf("a")})
    await expect(page.locator(".state")).to_have_text("Succeeded")
    await page.get_by_role("button", name="Sign out").click()
    await sign_in("wrong")
    await expect(page.get_by_role("alert")).to_contain_text("not valid")
    await sign_in(TOKEN)

    await expect(page.locator("header")).to_contain_text("https://lms.example")
    await expect(page.locator(".job")).to_contain_text("unit 5")
    ((cookie),) = await page.context.cookies()
    assert (cookie["httpOnly"], TOKEN in cookie["value"]) == (True, False)
    async with httpx.AsyncClient(trust_env=False, cookies={cookie["name"]: cookie["value"]}) as client:
        for origin, status in ((api.http_address, 200), ("http://other.test", 403), ("", 403)):
            posted = await client.post(
                f"{api.http_address}/console/files", content=b"x", headers={"Origin": origin}
            )
            assert posted.status_code == status


async def test_every_kind_of_unit_has_a_page_and_only_a_live_version_has_pictures(console):
    with pymupdf.open(stream=pdf("a")) as document:
        locked = {
            "content": document.tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="x"),
            "password": "x",
        }
    kinds = [
        (pdf("a", 6), 6, "Topic a"),
        (presentation(), 4, "Only a PDF"),
        (locked, 0, "is locked"),
        (handout(), 0, "Ducks"),
        (subtitles((0, 1, "Hello")), 0, "Hello"),
    ]
    earlier = []
    async with httpx.AsyncClient(base_url=f"{console.http_address}/console", trust_env=False) as client:
        for source, count, text in kinds:
            await console.publish(source, unit=UNIT)
            html = (await client.get("/units/1/1/1")).text
            pictures = re.findall('<img src="/console(.*?)"', html)

            assert (len(pictures), text in html) == (count, True)
            for path in pictures:
                assert Image.open(io.BytesIO((await client.get(path)).content)).width == 800
            assert {(await client.get(path)).status_code for path in earlier} <= {404}
            earlier += pictures
        for path, status in (
            ("/units/1/1/2", 404),
            ("/units/1/x/1", 400),
            ("/jobs?after=?", 400),
            ("/jobs/%00", 404),
        ):
            assert (await client.get(path)).status_code == status
