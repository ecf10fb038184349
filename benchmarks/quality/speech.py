"""Word error rates, ours and the peers', and text that is invented where nobody speaks."""

import asyncio
import json
import re
import time
import unicodedata
from functools import partial

import jiwer
import numpy as np

from benchmarks.quality.transcribers import Transcribers
from tests.support.media import RATE, music, noise, recording, samples_of

PAUSES = [0.4, 1, 2, 5, 12]
QUIETEST_DB = 30
JOININGS = 2


def clips_in(corpus):
    listed = json.loads((corpus / "speech/transcripts.json").read_bytes())
    return [(clip["language"], clip["text"], samples_of(corpus / "speech" / clip["file"])) for clip in listed]


def joined(clips, seed, pauses=PAUSES, quietest_db=QUIETEST_DB):
    """One recording, in random order, with pauses, a faint hiss, and each clip at its own loudness."""
    random, texts, parts = np.random.default_rng(seed), [], []
    for position in random.permutation(len(clips)):
        _, text, samples = clips[position]
        gain = 30_000 / np.abs(samples.astype(int)).max() * 10 ** (-random.uniform(0, quietest_db) / 20)
        parts += [samples * gain, np.zeros(int(RATE * random.choice(pauses)))]
        texts.append(text)
    whole = np.concatenate(parts)
    return " ".join(texts), (whole + random.normal(0, 6, len(whole))).astype(np.int16)


def error_rate(references, heard):
    def plain(text):
        return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower()))

    return jiwer.wer([*map(plain, references)], [*map(plain, heard)])


async def run(serve, folder, options):
    clips, sets = clips_in(options.corpus), {}
    for language in sorted({clip[0] for clip in clips}):
        own = [clip for clip in clips if clip[0] == language]
        sets[f"{language} clips"] = [clip[1:] for clip in own]
        sets[f"{language} joined"] = [joined(own, options.seed + number) for number in range(JOININGS)]
    sets["all joined"] = [joined(clips, options.seed)]

    async def report(name, transcribe):
        began, rates = time.perf_counter(), {}
        for column, items in sets.items():
            rates[column] = error_rate([text for text, _ in items], [await transcribe(it) for _, it in items])
        columns = ", ".join(f"{column} {rate:.1%}" for column, rate in rates.items())
        print(f"Word errors, {name}: {columns} ({time.perf_counter() - began:.0f} s)")

    async with serve() as api:

        async def ours(samples):
            job = await api.ingest(await api.upload(recording(samples)))
            return "" if job.error.reason else " ".join(it.text for it in (await api.unit()).transcript)

        await report("ours", ours)
        unspoken = [noise(60, loudness=level) for level in (10, 300, 10_000)] + [
            music(60, seed) for seed in (0, 1)
        ]
        unspoken += map(samples_of, sorted(options.corpus.glob("unspoken/*")))
        invented = [word for samples in unspoken for word in (await ours(samples)).split()]
        minutes = sum(map(len, unspoken)) / RATE / 60
        print(
            f"Words invented for {minutes:.0f} minutes of hiss, noise and music: {len(invented)}",
            *invented[:20],
        )
    for name, peer in ({} if options.no_peer else Transcribers(folder).by_name).items():
        await report(name, partial(asyncio.to_thread, peer))
