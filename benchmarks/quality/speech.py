"""Word error rates, ours and faster-whisper's with the same model."""

import asyncio
import json
import os
import re
import time
import unicodedata
from functools import partial

import jiwer
import numpy as np

from tests.support.media import RATE, recording, samples_of

MODEL = "openai/whisper-base"
PAUSES = [0.4, 1, 2, 5, 12]
QUIETEST_DB = 30
JOININGS = 2
# Each is tried, and the best in each column is the one to beat.
PEER_SETTINGS = {
    "defaults": (False, {}),
    "voice filter": (False, {"vad_filter": True}),
    "voice filter, multilingual, unconditioned": (
        False,
        {"vad_filter": True, "multilingual": True, "condition_on_previous_text": False},
    ),
    "batched": (True, {"multilingual": True}),
    "batched, greedy": (True, {"multilingual": True, "beam_size": 1}),
}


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


def peers(folder, names=PEER_SETTINGS):
    """By name, a function from samples to text."""
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    converted = str(folder / "faster-whisper")
    TransformersConverter(MODEL, copy_files=["tokenizer.json"]).convert(converted, force=True)
    model = WhisperModel(converted, compute_type="int8", cpu_threads=len(os.sched_getaffinity(0)))

    def transcriber(batched, options):
        engine = BatchedInferencePipeline(model) if batched else model
        return lambda samples: " ".join(
            it.text for it in engine.transcribe(samples / np.float32(32768), **options)[0]
        )

    return {name: transcriber(*PEER_SETTINGS[name]) for name in names}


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
    for name, peer in ({} if options.no_peer else peers(folder)).items():
        await report(f"faster-whisper int8, {name}", partial(asyncio.to_thread, peer))
