"""The GPU profile's model classes with random weights at the real shapes, and fixed output lengths.

Nothing is downloaded. Voice detection, telling the language, and the
processors' work on text and JPEGs are not included.
"""

import random
import time
from copy import deepcopy
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
import transformers

from benchmarks.measure import Stopwatch, spread
from inference_sidecar import profiles
from inference_sidecar.batch import Batch
from inference_sidecar.contract import SAMPLE_RATE, WINDOW_SECONDS, Model
from inference_sidecar.models import decoding, kernels
from inference_sidecar.models.describer import describe, prompt_mib
from inference_sidecar.models.device import Device, in_parts
from inference_sidecar.models.loading import prepared
from inference_sidecar.models.replay import recorder_for
from inference_sidecar.models.speech.parakeet import Parakeet
from inference_sidecar.models.speech.transcriber import WINDOW_MIB

SLIDE_TOKENS = 128
PATCHES = (36, 64)  # a slide of 1,024 by 576 pixels
FRAMES_A_TOKEN = 2  # 188 decoding steps for a window; real speech takes about 150
CANCELS = 20


async def run(_, options):
    if not (options.tiny or torch.cuda.is_available()):
        raise SystemExit("No GPU. With --tiny the benchmark runs on a CPU, and its figures mean nothing.")
    profile = profiles.choose("gpu", "cpu" if options.tiny else "auto")
    print("CPU" if options.tiny else torch.cuda.get_device_name(), "with random weights")
    # Random weights repeat themselves. The search for loops is paid for, but cuts nothing short.
    looping_tail = decoding.looping_tail
    decoding.looping_tail = lambda tokens: 0 * looping_tail(tokens)
    with torch.inference_mode():
        for name, setup, model in (
            ("speech", _parakeet, Model.TRANSCRIBE),
            ("slides", _qwen, Model.DESCRIBE),
        ):
            device = Device({"layers": "plain", "gpu_share": profile.gpu_shares.get(model, 0)})
            rows = 2 if options.tiny else profile.batch_sizes[model]
            _compare(name, rows, *setup(device, rows, options.tiny), random.Random(options.seed))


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
    if torch.cuda.is_available():
        torch.cuda.synchronize()


def _built(model_class, config, device):
    with torch.device(device.name):
        return prepared(model_class._from_config(config, dtype=device.dtype), device)


def _parakeet(device, rows, tiny):
    """parakeet-tdt-0.6b-v3."""
    sizes = {"num_mel_bins": 128, "attention_bias": False, "convolution_bias": False, "scale_input": False}
    sizes |= {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1} if tiny else {}
    config = transformers.ParakeetTDTConfig(encoder_config=sizes)
    model = _built(transformers.ParakeetForTDT, config, device)
    model.joint.head.bias[config.vocab_size + FRAMES_A_TOKEN] = 100
    model.generation_config = transformers.GenerationConfig(
        decoder_start_token_id=config.blank_token_id,
        suppress_tokens=list(range(config.vocab_size, config.vocab_size + len(config.durations))),
        max_new_tokens=400,
    )
    print(f"{model.num_parameters() / 1e9:.1f} billion parameters")
    extractor = transformers.ParakeetFeatureExtractor(feature_size=128)
    pieces = SimpleNamespace(get_vocab=dict, convert_ids_to_tokens=lambda tokens, **_: [" a"] * len(tokens))
    processor = SimpleNamespace(feature_extractor=extractor, tokenizer=pieces)
    parakeet = Parakeet(deepcopy(model), processor, device, recorder_for(model))
    audio = (
        np.random.default_rng(0).uniform(-0.1, 0.1, (rows, WINDOW_SECONDS * SAMPLE_RATE)).astype(np.float32)
    )

    def ours(batch):
        return parakeet.write(batch, {row: audio[row] for row in batch.live()})

    def generate(batch):
        inputs = extractor(list(audio[batch.live()]), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        model.generate(**inputs.to(device.name, device.dtype))
        return {}

    return *_in_parts(device, rows, ours, generate, WINDOW_MIB), WINDOW_SECONDS, "x real time"


def _in_parts(device, rows, ours, generate, row_mib):
    """Both sides take the largest batch that fits."""
    fitted = partial(in_parts, room_mib=device.room_mib(), row_mib=lambda _: row_mib)
    return partial(fitted, compute=ours), partial(fitted, Batch([b""] * rows), generate)


def _qwen(device, rows, tiny):
    """Qwen3.5-9B, which is the size that its configuration class defaults to."""
    kernels.choose(device)
    text = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 4} if tiny else {}
    vision = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2} if tiny else {}
    vision["out_hidden_size"] = text.get("hidden_size", 4096)
    config = transformers.Qwen3_5Config(text_config=text, vision_config=vision)
    model = _built(transformers.Qwen3_5ForConditionalGeneration, config, device)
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
        return {name: values.to(device.name).repeat(copies, 1) for name, values in slide.items()}

    def ours(batch):
        written = describe(
            model, batch, dict.fromkeys(batch.live(), inputs), SLIDE_TOKENS, (), recorder_for(model)
        )
        assert all(len(tokens) == SLIDE_TOKENS for tokens in written.values())
        return written

    def generate(batch):
        model.generate(
            **inputs(len(batch.live())), max_new_tokens=SLIDE_TOKENS, do_sample=False, eos_token_id=None
        )
        return {}

    return *_in_parts(device, rows, ours, generate, prompt_mib(tokens.shape[1])), 1, "slides/s"
