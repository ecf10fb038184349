"""Shared instruments."""

import asyncio
import time

import numpy as np

from ingest_service.demo import sample
from tests.support.media import noise, samples_of


class Stopwatch:
    seconds = 0

    def __enter__(self):
        self._began = time.perf_counter()
        return self

    def __exit__(self, *_):
        self.seconds += time.perf_counter() - self._began


def spread(name, seconds):
    median, p95, p99, worst = 1000 * np.percentile(seconds, [50, 95, 99, 100])
    print(f"{name}: median {median:.1f}, p95 {p95:.1f}, p99 {p99:.1f}, max {worst:.1f} ms (n={len(seconds)})")


def seconds_of(timestamp):
    return timestamp.ToNanoseconds() / 1e9


def note_aborts(service):
    """By job id, when the last of its RPCs was aborted."""
    aborted_at, infer = {}, service.models.infer

    async def noting(card, inputs, **options):
        try:
            return await infer(card, inputs, **options)
        except asyncio.CancelledError:
            aborted_at[options["label"]] = time.time()
            raise

    service.models.infer = noting
    return aborted_at


def speech(seconds, seed):
    """The sample talk over and over, under noise that makes every window new to the models."""
    hiss = noise(seconds, seed, loudness=30)
    return np.resize(samples_of(sample.TALK) // 2, len(hiss)) + hiss


def verdict(violations, summary):
    print(summary)
    print(*violations[:20], f"{len(violations)} violations", sep="\n")
    return int(bool(violations))
