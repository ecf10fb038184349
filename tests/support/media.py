"""Generated decks and recordings."""

import io
import zlib

import av
import numpy as np

from ingest_service.demo.sample import SampleSlide, deck

RATE = 16_000


def slide(name, number, figure=True):
    seed = zlib.crc32(f"{name} {number}".encode())
    bars = [10 + (seed >> shift) % 90 for shift in range(0, 25, 5)] if figure else ()
    return SampleSlide(f"Topic {name}", f"Point p{number} of {name}", bars)


def slides(name, pages=3, figures=True):
    return [slide(name, number, figures) for number in range(1, pages + 1)]


def pdf(name, pages=3, figures=True):
    return deck(slides(name, pages, figures))


def noise(seconds, seed=0, loudness=3000):
    return np.random.default_rng(seed).integers(-loudness, loudness + 1, int(seconds * RATE), dtype=np.int16)


def recording(samples, container="wav", codec="pcm_s16le", video=False, starts_at=0, **options):
    """`samples` of None gives a silent film."""
    file = io.BytesIO() if "file" not in options else options.pop("file")
    with av.open(file, "w", format=container, options=options) as output:
        pictures = video and output.add_stream("mpeg4", rate=5, width=64, height=48)
        sound = samples is not None and output.add_stream(codec, rate=RATE, layout="mono")
        for index in range(5 * (2 if samples is None else len(samples) // RATE + starts_at) if video else 0):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), index % 255, np.uint8), "rgb24")
            output.mux(pictures.encode(frame))
        if sound:
            frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
            frame.sample_rate, frame.pts = RATE, starts_at * RATE
            output.mux(sound.encode(frame))
        for stream in output.streams:
            output.mux(stream.encode(None))
    return file.getvalue() if isinstance(file, io.BytesIO) else None


def wav(seconds=2, seed=0):
    return recording(noise(seconds, seed))


def samples_of(path):
    resampler = av.AudioResampler("s16", "mono", RATE)
    with av.open(str(path)) as container:
        frames = [out for frame in container.decode(audio=0) for out in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])
