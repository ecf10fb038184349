"""Alignment on videos that are generated from the corpus's decks. None is a real recording."""

import time
from collections import defaultdict

import av
import numpy as np
import pymupdf

from tests.support.film import STYLES, Studio, film, page_at, tour

SECONDS = 240
LOOP_SECONDS, LOOPS = 300, 12
HARD_STYLES = STYLES[1:]


def talk(seconds, seed):
    """Sentences that take no notice of the changes of slide."""
    random, segments, start = np.random.default_rng(seed), [], 0.0
    while (end := start + random.uniform(2, 10)) < seconds:
        words = " ".join(f"word{random.integers(999)}" for _ in range(round(2.5 * (end - start))))
        segments.append({"start_seconds": start, "end_seconds": end, "text": words})
        start = end + random.uniform(0.1, 1.5)
    return {"transcript": {"segments": segments}}


def seconds_right(stored, visits):
    """Of speech on the very page, on its slide, and in all."""
    slides = np.array([0, *(page.first_step_page_number or page.page_number for page in stored.pages)])
    totals = np.zeros(3)
    for segment in stored.transcript:
        truth = page_at(visits, np.arange(segment.start_seconds, segment.end_seconds, 0.05))
        page = segment.page_number
        totals += 0.05 * np.array([sum(truth == page), sum(slides[truth] == slides[page]), len(truth)])
    return totals


def _decks(options):
    return [
        (path.read_bytes(), len(pymupdf.open(path))) for path in sorted(options.corpus.glob("decks/*.pdf"))
    ]


async def accuracy(serve, folder, options):
    totals, path = defaultdict(lambda: np.zeros(3)), folder / "video.mp4"
    async with serve() as api:
        for number, (deck, pages) in enumerate(_decks(options)):
            for seed in (options.seed + 2 * number, options.seed + 2 * number + 1):
                style, visits = HARD_STYLES[seed % len(HARD_STYLES)], tour(pages, SECONDS, seed)
                film(str(path), Studio(deck, style, seed), visits, rate=3, g="30")
                await api.publish(deck, await api.upload(path.read_bytes()), talk(SECONDS, seed))
                totals[style] += seconds_right(await api.unit(), visits)
    for style, (on_page, on_slide, spoken) in (totals | {"all": sum(totals.values())}).items():
        print(
            f"Generated video, {style}: {on_page / spoken:.1%} of {spoken / 60:.0f} min of speech on the "
            f"right page, {on_slide / spoken:.1%} on the right slide"
        )


async def an_hour(serve, folder, options):
    """Five minutes at 720p and 25 frames a second, twelve times over, with the longest deck."""
    deck, pages = max(_decks(options), key=lambda entry: entry[1])
    visits = tour(pages, LOOP_SECONDS, options.seed)
    visits[-1] = (visits[-1][0], LOOP_SECONDS - sum(seconds for _, seconds in visits[:-1]))
    while visits[-1][1] <= 0:
        visits[-2:] = [(visits[-2][0], visits[-2][1] + visits[-1][1])]
    async with serve() as api:
        await api.publish(deck)
        for style in ("inset", "filmed"):
            film(str(folder / "part.mp4"), Studio(deck, style, options.seed), visits, rate=25)
            _loop(folder / "part.mp4", folder / "hour.mp4")
            video = await api.upload((folder / "hour.mp4").read_bytes())
            began = time.perf_counter()
            await api.publish(deck, video, talk(LOOP_SECONDS * LOOPS, options.seed))
            seconds = time.perf_counter() - began
            on_page, on_slide, spoken = seconds_right(await api.unit(), visits * LOOPS)
            print(
                f"An hour of generated 720p video, {style}, {len(visits) * LOOPS} changes, {pages} pages: "
                f"the whole job took {seconds:.0f} s, {on_page / spoken:.1%} on the right page, "
                f"{on_slide / spoken:.1%} on the right slide"
            )


def _loop(part, whole):
    with av.open(str(whole), "w") as output:
        for number in range(LOOPS):
            with av.open(str(part)) as source:
                if not number:
                    stream = output.add_stream_from_template(source.streams.video[0])
                for packet in filter(lambda packet: packet.size, source.demux()):
                    shift = round(number * LOOP_SECONDS / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    output.mux(packet)
