"""The real models, without Triton. The first run downloads them."""

import io
import itertools
import json
from pathlib import Path

import numpy as np
import pymupdf
import pytest
import torch
from google.protobuf import text_format
from PIL import Image
from torch.fx.experimental.proxy_tensor import make_fx
from transformers import (
    AutoModel,
    AutoModelForImageTextToText,
    AutoTokenizer,
    Qwen3_5Config,
    Qwen3_5ForConditionalGeneration,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
)
from tritonclient.grpc import model_config_pb2

from inference_sidecar import contract, cores, repository
from inference_sidecar.batch import Batch
from inference_sidecar.models.decoding import looping_tail
from inference_sidecar.models.describer import Describer, describe
from inference_sidecar.models.embedder import Embedder
from inference_sidecar.models.memory import in_parts
from inference_sidecar.models.recogniser import Recogniser
from inference_sidecar.models.replay import CannotRecord, Replay
from inference_sidecar.models.timing import Word
from inference_sidecar.models.transcriber import Transcriber, _skipped
from inference_sidecar.models.voice import Speech
from inference_sidecar.models.whisper import Whisper
from inference_sidecar.models.whisper_decoder import Decoder, listened
from ingest_service.demo import sample
from tests.support.media import RATE, noise, samples_of, scanned, written

pytestmark = pytest.mark.timeout(1200)


def parameters_in(folder, model):
    config = text_format.Parse((folder / model / "config.pbtxt").read_text(), model_config_pb2.ModelConfig())
    return {name: value.string_value for name, value in config.parameters.items()}


@pytest.fixture(scope="module")
def parameters(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "repository"
    repository.prepare(repository.TEMPLATE, folder, "cpu", {})
    return lambda model: parameters_in(folder, model)


@pytest.fixture(scope="module")
def transcriber(parameters):
    return Transcriber(parameters("transcribe"))


@pytest.fixture(scope="module")
def describer(parameters):
    return Describer(parameters("describe") | {"max_tokens": "12"})


def picture(page):
    return pymupdf.open(stream=sample.deck(sample.SLIDES))[page].get_pixmap(dpi=51).tobytes("jpeg")


class Cancelling(Batch):
    """Cancels a row when `module` is called for the `nth` time, and notes every call's batch size."""

    def __init__(self, inputs, row, module, nth):
        self.sizes = []
        super().__init__(inputs, lambda: {row} if len(self.sizes) >= nth else set())
        self.hook = module.register_forward_pre_hook(lambda _, inputs: self.sizes.append(len(inputs[0])))


def test_embeddings_match_meaning_across_languages_whatever_the_batch(parameters):
    embedder = Embedder(parameters("embed"))
    texts = [
        "Wann ist die Klausur?",
        "The exam takes place in March.",
        "B-trees keep keys sorted. " * 300,
        "",
    ]
    together = embedder(Batch([text.encode() for text in texts]))
    question, answer, other, _ = (np.frombuffer(together[row], np.float32) for row in range(4))

    assert question @ answer > question @ other
    assert np.frombuffer(embedder(Batch([texts[0].encode()]))[0], np.float32) == pytest.approx(
        question, abs=2e-3
    )
    assert np.linalg.norm(question) == pytest.approx(1)


def test_a_model_is_the_same_by_hub_name_and_by_folder(parameters, tmp_path):
    folder = parameters("embed")["path"]
    repository.prepare(repository.TEMPLATE, tmp_path / "copy", "cpu", {contract.Model.EMBED: folder})

    assert contract.identity(parameters_in(tmp_path / "copy", "embed")) == contract.identity(
        parameters("embed")
    )
    assert contract.identity(parameters("embed") | {"weights": "other"}) != contract.identity(
        parameters("embed")
    )


def test_fault_21_speech_gets_true_times_and_its_language_and_silence_gets_no_text(transcriber):
    talk = samples_of(sample.TALK)
    windows = [
        np.concatenate([noise(8, loudness=10), talk]),
        talk // 40,
        noise(20, loudness=300),
        np.zeros(RATE, np.int16),
    ]
    results = transcriber(Batch([window.tobytes() for window in windows]))
    late, quiet, hiss, silence = (json.loads(results[row]) for row in range(4))

    for heard in (late, quiet):
        text = " ".join(segment["text"] for segment in heard["segments"]).lower()
        assert heard["language"] == "en"
        assert "every node holds hundreds of keys" in text
        assert text.endswith("writing slower.")
    assert late["segments"][0]["start"] == pytest.approx(8, abs=0.5)
    assert late["segments"][-1]["end"] == pytest.approx(23.6, abs=0.8)
    assert hiss["segments"] == silence["segments"] == []


def heard_in(transcriber, samples):
    return json.loads(transcriber(Batch([samples.tobytes()]))[0])


def test_a_quiet_speaker_after_a_loud_one_is_kept_and_sentences_have_their_times(transcriber):
    sentence = samples_of(sample.TALK)[: 7 * RATE]
    alone = heard_in(transcriber, sentence)["segments"]
    both = heard_in(transcriber, np.concatenate([sentence, noise(5, loudness=3), sentence // 50]))["segments"]

    assert [it["text"].split()[:3] for it in both] == [it["text"].split()[:3] for it in alone] * 2
    assert [it["start"] for it in both] == pytest.approx(
        [shift + it["start"] for shift in (0, 12) for it in alone], abs=0.4
    )


def test_a_change_of_language_within_a_window_loses_neither(transcriber):
    english, german = samples_of(sample.TALK), samples_of(Path(__file__).with_name("german.ogg"))
    heard = heard_in(transcriber, np.concatenate([english, noise(0.5, loudness=3), german]))
    text = " ".join(segment["text"] for segment in heard["segments"]).lower()

    assert "every node holds hundreds of keys" in text
    assert "und die" in text
    assert heard_in(transcriber, german)["language"] == "de"


@torch.inference_mode()
def test_our_decoder_gives_the_logits_of_whisper_s_own(parameters):
    model = WhisperForConditionalGeneration.from_pretrained(
        parameters("transcribe")["path"], dtype=torch.float32
    )
    torch.manual_seed(0)
    features, tokens = torch.randn(1, 80, 3000), torch.randint(1000, (2, 5))
    decoder = Decoder(model, listened(model, features), beams=2, max_length=5)
    for position in range(4):
        decoder.step(tokens[:, position].contiguous())
    decoder.keep([0], [1, 0])
    swapped = torch.cat([tokens.flip(0)[:, :4], tokens[:, 4:]], dim=1)
    plain = model(features.expand(2, -1, -1), decoder_input_ids=swapped).logits[:, -1]

    assert torch.allclose(decoder.step(tokens[:, 4].contiguous())[0], plain, atol=2e-3)


def test_a_loop_is_cut_and_a_skipped_phrase_is_heard_again():
    speech = Speech(
        np.zeros(20 * RATE, np.float32), [(0, 3 * RATE), (5 * RATE, 9 * RATE), (12 * RATE, 14 * RATE)]
    )
    words = [Word(" one", 0.5, 1), Word(" two.", 2, 2.4), Word(" Three", 7.5, 8.5)]

    assert [part.spans for part in _skipped(speech, words)] == [[(5 * RATE, 9 * RATE)]]
    assert looping_tail([9, *[1, 2, 3] * 6]) == 15
    assert looping_tail([9, *[1, 2, 3] * 2]) == 0


@pytest.fixture(scope="module")
def recogniser(parameters):
    return Recogniser(parameters("ocr"))


SCAN = written("Übung zur Größe\nEvery node holds hundreds of keys\nA lookup reads one page per level")


def scan(turn):
    return pymupdf.open(stream=scanned(SCAN, turn))[0].get_pixmap(dpi=200).tobytes("jpeg")


@pytest.mark.parametrize("turn", [0, 3, 90, 180, 270])
def test_a_scan_is_read_whichever_way_it_lies(recogniser, turn):
    lines = sorted(json.loads(recogniser(Batch([scan(turn)]))[0]), key=lambda line: line["box"][1])

    assert [line["text"] for line in lines] == pymupdf.open(stream=SCAN)[0].get_text().splitlines()


def test_a_cancelled_scan_stops_and_spares_the_next(recogniser, monkeypatch):
    monkeypatch.setattr("inference_sidecar.batch.POLL_SECONDS", 0)
    polls = itertools.count()
    results = recogniser(Batch([scan(0), scan(90)], lambda: {0} if next(polls) > 3 else set()))

    assert results == {1: recogniser(Batch([scan(90)]))[0]}


def test_text_to_summarise_stays_text_and_gives_the_tokens_of_generate(describer):
    inputs = describer._inputs(b"B-trees {0} <end_of_utterance> <image> keep keys sorted.")
    special = describer._processor.tokenizer.convert_tokens_to_ids(["<end_of_utterance>", "<image>"])
    plain = describer._model.generate(**inputs, max_new_tokens=6, do_sample=False)[
        0, inputs["input_ids"].shape[1] :
    ]

    assert [inputs["input_ids"][0].tolist().count(token) for token in special] == [1, 0]
    with torch.inference_mode():
        written = describe(describer._model, Batch([b""]), {0: lambda: inputs}, 6)[0]
    assert written == [token for token in plain.tolist() if token != special[0]]


def test_a_window_cancelled_while_decoding_leaves_the_batch(transcriber):
    talk = samples_of(sample.TALK)
    inputs = [talk.tobytes(), talk[: 7 * RATE].tobytes()]
    batch = Cancelling(inputs, 0, transcriber._model.proj_out, nth=9)
    with batch.hook:
        results = transcriber(batch)

    assert results == {1: transcriber(Batch(inputs[1:]))[0]}
    assert batch.sizes[7:11] == [10, 10, 5, 5]  # five beams each


def test_the_describer_gives_the_tokens_of_generate(describer):
    inputs = describer._inputs(picture(1))
    plain = describer._model.generate(**inputs, max_new_tokens=12, do_sample=False)[
        0, inputs["input_ids"].shape[1] :
    ]

    with torch.inference_mode():
        assert describe(describer._model, Batch([b""]), {0: lambda: inputs}, 12) == {0: plain.tolist()}


def test_a_picture_cancelled_inside_the_encoder_stops_there(describer, monkeypatch):
    monkeypatch.setattr("inference_sidecar.batch.POLL_SECONDS", 0)
    layers = describer._model.model.vision_model.encoder.layers
    inputs, last_layer_calls = [picture(1), picture(2)], []
    batch = Cancelling(inputs, 0, layers[2].mlp, nth=1)
    with batch.hook, layers[-1].register_forward_hook(lambda *_: last_layer_calls.append(1)):
        results = describer(batch)

    assert (list(results), len(last_layer_calls)) == ([1], 1)
    assert results[1] == describer(Batch(inputs[1:]))[0]


def traced(step):
    """Like a CUDA graph, it replays the operations on the same tensors, and none of the Python."""
    results = []

    def noting():
        results.append(result := step())
        return result

    return_again = make_fx(noting)()
    traced.count += 1
    return results[0], return_again


traced.count = 0


@torch.inference_mode()
def test_the_recorded_path_gives_whisper_the_tokens_of_generate_while_windows_leave(parameters):
    path = parameters("transcribe")["path"]
    model = WhisperForConditionalGeneration.from_pretrained(path, dtype=torch.float32)
    extractor, talk = (
        WhisperFeatureExtractor.from_pretrained(path),
        samples_of(sample.TALK) / np.float32(32768),
    )
    samples, batch, recorded = (
        {0: talk[: 3 * RATE], 1: talk[: 7 * RATE], 2: talk[: 5 * RATE]},
        Batch([b""] * 3),
        traced.count,
    )
    features = extractor([*samples.values()], sampling_rate=RATE, return_tensors="pt").input_features
    end = model.generation_config.eos_token_id
    plain = [
        [token for token in row if token < end] for row in model.generate(features, language="en").tolist()
    ]
    whisper = Whisper(model, extractor, beams=1, max_tokens=40, recorder=traced)
    written = whisper.write(batch, whisper.hear(batch, samples, dict.fromkeys(samples, ())))

    assert [written[row].tokens for row in samples] == plain
    assert traced.count == recorded + 2  # again for the last window alone


@torch.inference_mode()
def test_the_recorded_path_gives_the_describer_the_tokens_of_generate_for_prompts_of_any_length(
    parameters, describer
):
    model = AutoModelForImageTextToText.from_pretrained(parameters("describe")["path"], dtype=torch.float32)
    rows = [describer._inputs(item) for item in (picture(1), b"Trees keep keys sorted.")]
    plain = [model.generate(**row, max_new_tokens=5, do_sample=False)[0, -5:].tolist() for row in rows]

    assert describe(model, Batch([b""] * 2), dict(enumerate(row.copy for row in rows)), 5, traced) == dict(
        enumerate(plain)
    )


def test_a_step_that_cannot_be_recorded_runs_as_it_is():
    def refusing(step):
        raise CannotRecord

    replay = Replay(lambda tokens: tokens + 1, refusing)

    assert [int(replay(torch.tensor(number))) for number in range(3)] == [1, 2, 3]


def test_a_batch_that_runs_out_of_memory_is_split_and_loses_no_row():
    def compute(batch):
        if len(batch.live()) > most:
            raise torch.OutOfMemoryError
        return {row: batch.inputs[row] for row in batch.live()}

    most, inputs = 2, [bytes([row]) for row in range(7)]
    assert in_parts(Batch(inputs), compute, 1) == dict(enumerate(inputs))
    most = 0
    with pytest.raises(torch.OutOfMemoryError):
        in_parts(Batch(inputs), compute, 1)


def test_models_take_turns_and_a_cancelled_batch_does_not_wait(tmp_path, monkeypatch):
    monkeypatch.setenv(cores.DIRECTORY_VARIABLE, str(tmp_path))
    polls = []
    with (
        cores.turn(Batch([b""])),
        cores.turn(Batch([b""], lambda: polls.append(1) or {0} & {3 - len(polls)})),
    ):
        assert len(polls) == 3
    with cores.turn(Batch([b""], lambda: polls.append(1) or set())):
        assert len(polls) == 3


def test_the_embedder_s_fast_layers_give_the_plain_model_s_vectors(parameters):
    path, text = parameters("embed")["path"], "B-trees keep keys sorted, und die Klausur ist im März."
    with torch.inference_mode():
        inputs = AutoTokenizer.from_pretrained(path)([text], return_tensors="pt")
        plain = AutoModel.from_pretrained(path, dtype=torch.float32)(**inputs).last_hidden_state[0, 0].numpy()
    ours = np.frombuffer(Embedder(parameters("embed"))(Batch([text.encode()]))[0], np.float32)

    assert ours @ plain / np.linalg.norm(plain) > 0.9995


def test_the_describer_reads_only_jpeg(describer):
    Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")

    with pytest.raises(OSError, match="cannot identify"):
        describer(Batch([b"\xff" + png.getvalue()]))


@torch.inference_mode()
def test_the_gpu_profile_s_architecture_gives_the_tokens_of_generate_while_rows_leave():
    """Random weights at a tiny size: this holds the 3-D positions and the linear-attention cache."""
    torch.manual_seed(0)
    text = {
        "vocab_size": 128,
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_hidden_layers": 4,
        "head_dim": 32,
    }
    text |= {
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "initializer_range": 0.3,
        "eos_token_id": 127,
    }
    text |= {"rope_parameters": {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}}
    vision = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 64}
    config = Qwen3_5Config(text_config=text, vision_config=vision, image_token_id=5, vision_start_token_id=6)
    model = Qwen3_5ForConditionalGeneration(config).eval()

    def inputs(height, width):
        tokens = torch.tensor([[1, 6, *[5] * (height * width // 4), 7, 8]])
        return {
            "input_ids": tokens,
            "attention_mask": torch.ones_like(tokens),
            "mm_token_type_ids": (tokens == 5).int(),
            "pixel_values": torch.randn(height * width, 3 * 2 * 16 * 16),
            "image_grid_thw": torch.tensor([[1, height, width]]),
        }

    rows = [inputs(4, 6), inputs(4, 6), inputs(6, 4), inputs(4, 4)]
    plain = [model.generate(**row, max_new_tokens=8, do_sample=False)[0, -8:].tolist() for row in rows]

    assert describe(model, Batch([b""] * 4), {n: row.copy for n, row in enumerate(rows)}, 8, traced) == dict(
        enumerate(plain)
    )
    batch = Cancelling([b""] * 4, 0, model.lm_head, nth=3)
    assert describe(model, batch, {n: row.copy for n, row in enumerate(rows)}, 8) == dict(
        list(enumerate(plain))[1:]
    )
