"""The real speech models, without Triton. The first run downloads them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoProcessor, ParakeetForTDT, WhisperForConditionalGeneration, WhisperProcessor

from inference_sidecar.batch import Batch
from inference_sidecar.models import cpu
from inference_sidecar.models.device import Device
from inference_sidecar.models.speech.parakeet import Parakeet
from inference_sidecar.models.speech.transcriber import Transcriber
from inference_sidecar.models.speech.voice import Speech
from inference_sidecar.models.speech.whisper import Heard, Whisper
from inference_sidecar.models.speech.whisper_decoder import Decoder, listened
from ingest_service.demo import sample
from tests.support import checkpoints
from tests.support.media import RATE, music, noise, samples_of
from tests.support.models import Cancelling, parameters_for, traced

pytestmark = [pytest.mark.timeout(1200), pytest.mark.filterwarnings("ignore:Using the model-agnostic")]


@pytest.fixture(scope="module")
def parameters(tmp_path_factory):
    return parameters_for("transcribe", tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def default(parameters):
    return Transcriber(parameters)


@pytest.fixture(scope="module")
def whisper_alone(tmp_path_factory):
    return Transcriber(parameters_for("transcribe", tmp_path_factory.mktemp("models"), "openai/whisper-base"))


@pytest.fixture(params=["default", "whisper_alone"])
def transcriber(request):
    return request.getfixturevalue(request.param)


def heard_text(transcriber, samples):
    return " ".join(segment["text"] for segment in heard_in(transcriber, samples)["segments"]).lower()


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
        assert "holds hundreds of keys" in text
        assert text.endswith("writing slower.")
    assert late["segments"][0]["start"] == pytest.approx(8, abs=0.5)
    assert late["segments"][-1]["end"] == pytest.approx(23.6, abs=0.8)
    assert hiss["segments"] == silence["segments"] == []


def heard_in(transcriber, samples):
    return json.loads(transcriber(Batch([samples.tobytes()]))[0])


def words_in(segments):
    text = " ".join(segment["text"] for segment in segments).lower()
    return re.findall(r"\w+", text.replace("note", "node"))  # the synthetic voice says both alike


def test_a_quiet_speaker_after_a_loud_one_is_kept_and_sentences_have_their_times(transcriber):
    sentence = samples_of(sample.TALK)[: 7 * RATE]
    alone = heard_in(transcriber, sentence)["segments"]
    both = heard_in(transcriber, np.concatenate([sentence, noise(5, loudness=3), sentence // 50]))["segments"]

    assert words_in(both) == words_in(alone) * 2
    # Whisper may leave out the full stops of the second half, which is then one sentence.
    starts = [shift + it["start"] for shift in (0, 12) for it in alone][: max(len(alone) + 1, len(both))]
    assert [it["start"] for it in both] == pytest.approx(starts, abs=0.4)


def test_a_change_of_language_within_a_window_loses_neither(transcriber):
    english, german = samples_of(sample.TALK), samples_of(Path(__file__).with_name("german.ogg"))
    heard = heard_in(transcriber, np.concatenate([english, noise(0.5, loudness=3), german]))
    text = " ".join(segment["text"] for segment in heard["segments"]).lower()

    assert "holds hundreds of keys" in text
    assert heard_text(transcriber, german).split()[-4:] == text.split()[-4:]
    assert heard_in(transcriber, german)["language"] == "de"


def hearing_speech_everywhere(pcm):
    samples = np.frombuffer(pcm, np.int16) / np.float32(32768)
    return Speech(samples, [(0, len(samples))])


@pytest.mark.parametrize("says_no_speech", [True, False], ids=["small Whisper", "like turbo"])
def test_what_the_voice_detector_takes_for_speech_gets_no_invented_text(
    transcriber, monkeypatch, says_no_speech
):
    monkeypatch.setattr(transcriber, "_find_speech", hearing_speech_everywhere)
    if not says_no_speech:
        monkeypatch.setattr("inference_sidecar.models.speech.transcriber.DOUBTED_NO_SPEECH", 1)
    windows = [noise(1), noise(6, seed=1), music(2), music(12, seed=1), np.zeros(3 * RATE, np.int16)]
    results = transcriber(Batch([window.tobytes() for window in windows]))

    assert [json.loads(result)["segments"] for result in results.values()] == [[]] * 5


def test_a_language_that_parakeet_does_not_know_goes_to_whisper(default, whisper_alone, monkeypatch):
    german = samples_of(Path(__file__).with_name("german.ogg"))
    assert heard_in(default, german) != heard_in(whisper_alone, german)
    monkeypatch.setattr(default._writers._parakeet, "languages", ["en"])
    monkeypatch.setattr("inference_sidecar.models.speech.writers.FLUENT", 0)

    assert heard_in(default, german) == heard_in(whisper_alone, german)


def test_parakeet_keeps_a_language_that_it_is_fluent_in_whatever_whisper_takes_it_for(default, monkeypatch):
    talk = samples_of(sample.TALK)
    expected = heard_text(default, talk)
    monkeypatch.setattr(Heard, "chance_of", lambda *_: 0)
    monkeypatch.setattr(Whisper, "_written", None)

    assert heard_text(default, talk) == expected


def test_a_window_cancelled_inside_parakeet_s_encoder_stops_there(default, monkeypatch):
    monkeypatch.setattr("inference_sidecar.batch.POLL_SECONDS", 0)
    layers, talk = default._writers._parakeet._model.encoder.layers, samples_of(sample.TALK)
    inputs, last_layer_calls = [talk[: 3 * RATE].tobytes(), talk[: 7 * RATE].tobytes()], []
    batch = Cancelling(inputs, 0, layers[2], nth=1)
    with batch.hook, layers[-1].register_forward_hook(lambda *_: last_layer_calls.append(1)):
        results = default(batch)

    assert (results, len(last_layer_calls)) == ({1: default(Batch(inputs[1:]))[0]}, 1)


def test_a_window_cancelled_while_decoding_leaves_the_batch(default, whisper_alone):
    talk = samples_of(sample.TALK)
    inputs = [talk.tobytes(), talk[: 7 * RATE].tobytes()]
    for transcriber, head, beams in (
        (default, default._writers._parakeet._network.head, 1),
        (whisper_alone, whisper_alone._writers._whisper._model.proj_out, 5),
    ):
        batch = Cancelling(inputs, 0, head, nth=9)
        with batch.hook:
            results = transcriber(batch)

        assert results == {1: transcriber(Batch(inputs[1:]))[0]}
        assert batch.sizes[7:11] == [2 * beams, 2 * beams, beams, beams]


def test_our_parakeet_in_int8_gives_the_states_and_the_text_of_transformers(default, parameters):
    samples = samples_of(sample.TALK)[: 7 * RATE] / np.float32(32768)
    processor = AutoProcessor.from_pretrained(parameters["path"])
    plain = ParakeetForTDT.from_pretrained(parameters["path"])
    with torch.inference_mode():
        inputs = processor(samples, sampling_rate=RATE, return_tensors="pt")
        states = plain.get_audio_features(**inputs).pooler_output[0]
        (text,) = processor.batch_decode(plain.generate(**inputs).sequences, skip_special_tokens=True)
        ours = default._writers._parakeet._encode({0: samples}, [0])[0].float()
        words = default._writers._parakeet.write(Batch([b""]), {0: samples})[0].words

    assert torch.cosine_similarity(ours, states[: len(ours)]).mean() > 0.99
    assert "".join(word.text for word in words).strip() == text


@torch.inference_mode()
def test_the_gpu_s_path_gives_parakeet_the_tokens_of_generate_while_windows_leave(tmp_path, monkeypatch):
    """A padded batch, plain layers and a recorded step, with random weights."""
    monkeypatch.setattr("inference_sidecar.models.cpu.HAS_BFLOAT16", False)
    folder = checkpoints.parakeet(tmp_path)
    model, processor = ParakeetForTDT.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    samples = {row: noise(seconds, row) / np.float32(32768) for row, seconds in enumerate((1, 4, 1.5))}
    generated = (
        model.generate(**processor(it, sampling_rate=RATE, return_tensors="pt")) for it in samples.values()
    )
    plain = [
        [it for it in row.sequences[0].tolist() if it != model.config.blank_token_id] for row in generated
    ]
    parakeet, recorded = Parakeet(model, processor, Device({"layers": "plain"}), traced), traced.count
    steps = parakeet.decode(Batch([b""] * 3), parakeet._encode(samples, [0, 1, 2]))

    assert [[step.token for step in steps[row]] for row in samples] == plain
    assert all(plain)
    assert traced.count == recorded + 2  # again for the last window alone


@torch.inference_mode()
def test_our_decoder_gives_the_logits_of_whisper_s_own(parameters):
    model = WhisperForConditionalGeneration.from_pretrained(parameters["listener_path"], dtype=torch.float32)
    torch.manual_seed(0)
    features, tokens = torch.randn(1, 80, 3000), torch.randint(1000, (2, 5))
    decoder = Decoder(model, listened(model, features), beams=2, max_length=5)
    for position in range(4):
        decoder.step(tokens[:, position].contiguous())
    decoder.keep([0], [1, 0])
    swapped = torch.cat([tokens.flip(0)[:, :4], tokens[:, 4:]], dim=1)
    plain = model(features.expand(2, -1, -1), decoder_input_ids=swapped).logits[:, -1]

    assert torch.allclose(decoder.step(tokens[:, 4].contiguous())[0], plain, atol=2e-3)


@torch.inference_mode()
def test_the_recorded_path_gives_whisper_the_tokens_of_generate_while_windows_leave(parameters):
    path = parameters["listener_path"]
    model = WhisperForConditionalGeneration.from_pretrained(path, dtype=torch.float32)
    processor, talk = (
        WhisperProcessor.from_pretrained(path),
        samples_of(sample.TALK) / np.float32(32768),
    )
    samples, batch, recorded = (
        {0: talk[: 2 * RATE], 1: talk[: 7 * RATE], 2: talk[: 3 * RATE]},
        Batch([b""] * 3),
        traced.count,
    )
    features = processor.feature_extractor(
        [*samples.values()], sampling_rate=RATE, return_tensors="pt"
    ).input_features
    end = model.generation_config.eos_token_id
    plain = [
        [token for token in row if token < end] for row in model.generate(features, language="en").tolist()
    ]
    whisper = Whisper(model, processor, beams=1, max_tokens=40, recorder=traced)
    written = whisper.search(batch, whisper.hear(batch, samples, dict.fromkeys(samples, ())))

    assert [written[row].tokens for row in samples] == plain
    assert traced.count == recorded + 2  # again for the last window alone


def test_a_cpu_with_avx2_alone_computes_in_int8_and_hears_the_same(default, parameters):
    program = """
import json, sys
from inference_sidecar.batch import Batch
from inference_sidecar.models import cpu
from inference_sidecar.models.speech.transcriber import Transcriber
transcriber = Transcriber(json.loads(sys.argv[1]))
kinds = {type(it).__name__ for it in transcriber._writers._parakeet._model.encoder.layers.modules()}
heard = json.loads(transcriber(Batch([sys.stdin.buffer.read()]))[0])
print(json.dumps([cpu.HAS_BFLOAT16, cpu.WEIGHT_LEVELS, "Int8Linear" in kinds, "Linear" in kinds, heard]))
"""
    if not cpu.HAS_ONEDNN:
        pytest.skip("this CPU has no AVX2")
    if not cpu.HAS_BFLOAT16 and cpu.WEIGHT_LEVELS == 63:  # then all the other tests run with AVX2 alone
        kinds = {type(it) for it in default._writers._parakeet._model.encoder.layers.modules()}
        assert (cpu.Int8Linear in kinds, torch.nn.Linear in kinds) == (True, False)
        return
    talk = samples_of(sample.TALK)[: 3 * RATE]
    done = subprocess.run(
        [sys.executable, "-c", program, json.dumps(parameters)],
        env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"},
        input=talk.tobytes(),
        capture_output=True,
        check=True,
    )
    *layers, heard = json.loads(done.stdout)

    assert layers == [False, 63, True, False]
    text = " ".join(segment["text"] for segment in heard["segments"]).lower()
    assert re.findall(r"\w+", text) == re.findall(r"\w+", heard_text(default, talk))


def test_another_kind_of_checkpoint_and_an_overlong_window_are_refused(default, parameters, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "wav2vec2"}')

    with pytest.raises(ValueError, match="Parakeet TDT or a Whisper, and this is a wav2vec2"):
        Transcriber(parameters | {"path": str(tmp_path)})
    with pytest.raises(ValueError, match="longer than 30 s"):
        default(Batch([noise(31).tobytes()]))
