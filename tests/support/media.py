"""Generated decks and recordings."""

import io
import zlib

import av
import numpy as np
import pymupdf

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


def written(*pages, numbers=None):
    """A deck of these texts, each under its first line as the title."""
    with pymupdf.open() as document:
        for text, number in zip(pages, numbers or [""] * len(pages), strict=True):
            page = document.new_page(width=720, height=405)
            title, _, body = text.partition("\n")
            page.insert_text((40, 50), title, fontsize=24)
            page.insert_text((40, 80), body, fontsize=10)
            page.insert_text((660, 392), str(number), fontsize=9)
        return document.tobytes(no_new_id=True)


def scanned(content, turn=0):
    """Pictures of a deck's pages, with no text layer."""
    with pymupdf.open(stream=content) as original, pymupdf.open() as scan:
        for page in original:
            picture = page.get_pixmap(matrix=pymupdf.Matrix(2, 2).prerotate(turn))
            sheet = scan.new_page(width=picture.width / 2, height=picture.height / 2)
            sheet.insert_image(sheet.rect, pixmap=picture)
        return scan.tobytes(deflate=True)


def subtitles(*cues):
    """SRT, from each cue's start, end and text."""

    def clock(seconds):
        return f"00:{int(seconds // 60):02}:{seconds % 60:06.3f}".replace(".", ",")

    blocks = (
        f"{n}\n{clock(start)} --> {clock(end)}\n{text}\n" for n, (start, end, text) in enumerate(cues, 1)
    )
    return "\n".join(blocks).encode()


def noise(seconds, seed=0, loudness=3000):
    return np.random.default_rng(seed).integers(-loudness, loudness + 1, int(seconds * RATE), dtype=np.int16)


def music(seconds, seed=0):
    """Plucked chords, four to the second."""
    time = np.arange(RATE // 4) / RATE
    pitches = 220 * 2 ** (np.random.default_rng(seed).choice([0, 2, 4, 7, 9, 12], (4 * seconds, 3)) / 12)
    waves = sum(np.sin(2 * np.pi * overtone * pitches[..., None] * time) / overtone for overtone in (1, 2, 3))
    return (3000 * waves.sum(axis=1) * np.exp(-8 * time)).ravel().astype(np.int16)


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


def with_tracks(*tracks):
    """Make a recording with a track for each array of samples. One with two rows is stereo."""
    with av.open(file := io.BytesIO(), "w", format="matroska") as output:
        layouts = ["stereo" if samples.ndim == 2 else "mono" for samples in tracks]
        streams = [output.add_stream("pcm_s16le", rate=RATE, layout=layout) for layout in layouts]
        for samples, layout, stream in zip(tracks, layouts, streams, strict=True):
            frame = av.AudioFrame.from_ndarray(samples.T.reshape(1, -1).copy(), format="s16", layout=layout)
            frame.sample_rate, frame.pts = RATE, 0
            output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def wav(seconds=2, seed=0):
    return recording(noise(seconds, seed))


def samples_of(path):
    resampler = av.AudioResampler("s16", "mono", RATE)
    with av.open(str(path)) as container:
        frames = [out for frame in container.decode(audio=0) for out in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])
