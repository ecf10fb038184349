"""The GPU profile's model classes with random weights at the real shapes, and fixed output lengths.

Nothing is downloaded. Voice detection and the processors' work on text and JPEGs are not included.
"""

import random
import time
from functools import partial

import numpy as np
import torch
import transformers
from inference_sidecar.models.memory import in_parts
from inference_sidecar.models.transcriber import WINDOW_MIB
from inference_sidecar.models.whisper import Whisper

from benchmarks.measure import Stopwatch, spread
from inference_sidecar.batch import Batch
from inference_sidecar.contract import SAMPLE_RATE, WINDOW_SECONDS, Model
from inference_sidecar.models import beam_search, decoding
from inference_sidecar.models.describer import PROMPT_MIB, describe
from inference_sidecar.models.loading import DEVICE, GENERATIVE_DTYPE, prepared
from inference_sidecar.repository import GPU_BATCH_SIZES

SPEECH_TOKENS, SLIDE_TOKENS = 110, 128
PATCHES = (36, 64)  # a slide of 1,024 by 576 pixels
END, START, ENGLISH, TRANSCRIBE, NO_TIMESTAMPS = 50257, 50258, 50259, 50360, 50364
CANCELS = 20


async def run(_, options):
    if DEVICE.type != "cuda" and not options.tiny:
        raise SystemExit("No GPU. With --tiny the benchmark runs on a CPU, and its figures mean nothing.")
    print(torch.cuda.get_device_name() if DEVICE.type == "cuda" else "CPU", "with random weights")
    # Random weights repeat themselves. The search for loops is paid for, but cuts nothing short.
    looping_tail = decoding.looping_tail
    decoding.looping_tail = beam_search.looping_tail = lambda tokens: 0 * looping_tail(tokens)
    with torch.inference_mode():
        for name, setup, model in (("speech", _whisper, Model.TRANSCRIBE), ("slides", _qwen, Model.DESCRIBE)):
            rows = 2 if options.tiny else GPU_BATCH_SIZES[model]
            _compare(name, rows, *setup(rows, options.tiny), random.Random(options.seed))


def _compare(name, rows, ours, theirs, per_row, unit, chance):
    inputs, seconds = [b""] * rows, []
    for side in (lambda: ours(Batch(inputs)), theirs):
        side()
        with Stopwatch() as watch:
            side()
            _wait_for_the_device()
        seconds.append(watch.seconds)
    rates = [rows * per_row / spent for spent in seconds]
    print(
        f"{name}, {rows} at once: ours {rates[0]:.1f} {unit}, "
        f"generate {rates[1]:.1f}, {rates[0] / rates[1]:.2f}x"
    )
    delays = []
    for _ in range(CANCELS):
        at = time.perf_counter() + chance.uniform(0, 0.9 * seconds[0])
        ours(Batch(inputs, lambda at=at: set(range(rows)) if time.perf_counter() > at else set()))
        _wait_for_the_device()
        delays.append(max(0, time.perf_counter() - at))
    spread(f"{name}, from a cancel until the device is idle", delays)


def _wait_for_the_device():
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()


def _built(model_class, config):
    with DEVICE:
        return prepared(model_class._from_config(config, dtype=GENERATIVE_DTYPE))


def _whisper(rows, tiny):
    """whisper-large-v3-turbo."""
    width, layers, heads = (64, 1, 2) if tiny else (1280, 32, 20)
    sizes = {
        "d_model": width,
        "encoder_ffn_dim": 4 * width,
        "decoder_ffn_dim": 4 * width,
        "num_mel_bins": 128,
    }
    sizes |= {"encoder_layers": layers, "decoder_layers": 4, "vocab_size": 51866}
    sizes |= {"encoder_attention_heads": heads, "decoder_attention_heads": heads}
    model = _built(transformers.WhisperForConditionalGeneration, transformers.WhisperConfig(**sizes))
    model.generation_config = transformers.GenerationConfig(
        eos_token_id=END,
        pad_token_id=END,
        decoder_start_token_id=START,
        suppress_tokens=[END],
        lang_to_id={"<|en|>": ENGLISH},
        task_to_id={"transcribe": TRANSCRIBE},
        no_timestamps_token_id=NO_TIMESTAMPS,
        is_multilingual=True,
        alignment_heads=[[layer, head] for layer in (2, 3) for head in range(min(3, heads))],
    )
    extractor = transformers.WhisperFeatureExtractor(feature_size=128)
    pcm = np.random.default_rng(0).integers(-3000, 3000, (rows, WINDOW_SECONDS * SAMPLE_RATE), np.int16)
    whisper = Whisper(model, extractor, beams=1, max_tokens=SPEECH_TOKENS)

    def ours(batch):
        samples = {row: pcm[row] / np.float32(32768) for row in batch.live()}
        written = whisper.write(
            batch, whisper.hear(batch, samples, dict.fromkeys(samples, ((0, 12), (12, 30))))
        )
        assert all(len(best.tokens) == SPEECH_TOKENS for best in written.values())
        return written

    def theirs():
        features = extractor(list(pcm / np.float32(32768)), sampling_rate=SAMPLE_RATE, device=str(DEVICE))
        features = torch.as_tensor(np.array(features.input_features)).to(DEVICE, GENERATIVE_DTYPE)
        model.generate(features, max_new_tokens=SPEECH_TOKENS, language="en", task="transcribe")

    return partial(in_parts, compute=ours, row_mib=WINDOW_MIB), theirs, WINDOW_SECONDS, "x real time"


def _qwen(rows, tiny):
    """Qwen3.5-9B, which is the size that its configuration class defaults to."""
    text = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 4} if tiny else {}
    vision = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2} if tiny else {}
    vision["out_hidden_size"] = text.get("hidden_size", 4096)
    config = transformers.Qwen3_5Config(text_config=text, vision_config=vision)
    model = _built(transformers.Qwen3_5ForConditionalGeneration, config)
    model.generation_config.eos_token_id = []
    print(f"{model.num_parameters() / 1e9:.1f} billion parameters")
    height, width = (4, 6) if tiny else PATCHES
    tokens = torch.tensor(
        [[1, config.vision_start_token_id, *[config.image_token_id] * (height * width // 4), *range(2, 50)]]
    )
    slide = {
        "input_ids": tokens,
        "attention_mask": torch.ones_like(tokens),
        "mm_token_type_ids": (tokens == config.image_token_id).int(),
        "pixel_values": torch.randn(height * width, 3 * 2 * 16 * 16),
        "image_grid_thw": torch.tensor([[1, height, width]]),
    }

    def inputs(copies=1):
        return {name: values.to(DEVICE).repeat(copies, 1) for name, values in slide.items()}

    def ours(batch):
        written = describe(model, batch, dict.fromkeys(batch.live(), inputs), SLIDE_TOKENS)
        assert all(len(tokens) == SLIDE_TOKENS for tokens in written.values())
        return written

    def generate(batch):
        model.generate(
            **inputs(len(batch.live())), max_new_tokens=SLIDE_TOKENS, do_sample=False, eos_token_id=None
        )
        return {}

    theirs = partial(in_parts, Batch([b""] * rows), generate, PROMPT_MIB)  # the largest batch that fits
    return partial(in_parts, compute=ours, row_mib=PROMPT_MIB), theirs, 1, "slides/s"
