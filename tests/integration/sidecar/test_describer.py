"""Vision models without Triton: a small real one, and the GPU profiles' architecture with random weights."""

import io

import pymupdf
import pytest
import torch
from PIL import Image
from transformers import (
    AutoModelForImageTextToText,
)

from inference_sidecar import profiles
from inference_sidecar.batch import Batch
from inference_sidecar.models.describer import Describer, describe
from ingest_service.demo import sample
from tests.support import checkpoints
from tests.support.models import Cancelling, parameters_for, traced

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def parameters(tmp_path_factory):
    return parameters_for(
        "describe", tmp_path_factory.mktemp("models"), "HuggingFaceTB/SmolVLM-256M-Instruct"
    )


@pytest.fixture(scope="module")
def describer(parameters):
    describer = Describer(parameters | {"max_tokens": "12"})
    shorten(describer._model)
    return describer


def shorten(model):
    """These tests compare a model with itself, so a third of its slow vision encoder will do."""
    del model.model.vision_model.encoder.layers[4:]


def picture(page):
    return pymupdf.open(stream=sample.deck(sample.SLIDES))[page].get_pixmap(dpi=51).tobytes("jpeg")


def test_text_to_summarise_stays_text_and_gives_the_tokens_of_generate(describer):
    inputs = describer._inputs(b"B-trees {0} <end_of_utterance> <image> keep keys sorted.")
    special = describer._processor.tokenizer.convert_tokens_to_ids(["<end_of_utterance>", "<image>"])
    plain = describer._model.generate(**inputs, max_new_tokens=6, do_sample=False)[
        0, inputs["input_ids"].shape[1] :
    ]

    assert [inputs["input_ids"][0].tolist().count(token) for token in special] == [1, 0]
    with torch.inference_mode():
        written = describe(describer._model, Batch([b""]), {0: lambda: inputs}, 6, describer._ends)[0]
    assert written == [token for token in plain.tolist() if token != special[0]]


def test_the_describer_gives_the_tokens_of_generate(describer):
    inputs = describer._inputs(picture(1))
    plain = describer._model.generate(**inputs, max_new_tokens=12, do_sample=False)[
        0, inputs["input_ids"].shape[1] :
    ]

    with torch.inference_mode():
        assert describe(describer._model, Batch([b""]), {0: lambda: inputs}, 12, ()) == {0: plain.tolist()}


def test_a_picture_cancelled_inside_the_encoder_stops_there(describer, monkeypatch):
    monkeypatch.setattr("inference_sidecar.batch.POLL_SECONDS", 0)
    layers = describer._model.model.vision_model.encoder.layers
    inputs, last_layer_calls = [picture(1), picture(2)], []
    batch = Cancelling(inputs, 0, layers[2].mlp, nth=1)
    with batch.hook, layers[-1].register_forward_hook(lambda *_: last_layer_calls.append(1)):
        results = describer(batch)

    assert (list(results), len(last_layer_calls)) == ([1], 1)
    assert results[1] == describer(Batch(inputs[1:]))[0]


@torch.inference_mode()
def test_the_recorded_path_gives_the_describer_the_tokens_of_generate_for_prompts_of_any_length(
    parameters, describer
):
    model = AutoModelForImageTextToText.from_pretrained(parameters["path"], dtype=torch.float32)
    shorten(model)
    rows = [describer._inputs(item) for item in (picture(1), b"Trees keep keys sorted.")]
    plain = [model.generate(**row, max_new_tokens=5, do_sample=False)[0, -5:].tolist() for row in rows]

    assert describe(
        model, Batch([b""] * 2), dict(enumerate(row.copy for row in rows)), 5, (), traced
    ) == dict(enumerate(plain))


def test_the_describer_reads_only_jpeg(describer):
    Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")

    with pytest.raises(OSError, match="cannot identify"):
        describer(Batch([b"\xff" + png.getvalue()]))


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("qwen")
    return parameters_for(
        "describe", folder, checkpoints.qwen(folder / "model"), profiles.choose("gpu", "cpu")
    )


@torch.inference_mode()
def test_qwen_gives_the_tokens_of_generate_while_rows_leave(qwen):
    """This holds the 3-D positions and the linear-attention cache."""
    model = AutoModelForImageTextToText.from_pretrained(qwen["path"], dtype=torch.float32)
    rows = [Describer(qwen)._inputs(item) for item in (picture(1), picture(2), b"Trees keep keys sorted.")]
    plain = [model.generate(**row, max_new_tokens=8, eos_token_id=None)[0, -8:].tolist() for row in rows]
    inputs = {number: row.copy for number, row in enumerate(rows)}

    assert describe(model, Batch([b""] * 3), inputs, 8, (), traced) == dict(enumerate(plain))
    batch = Cancelling([b""] * 3, 0, model.lm_head, nth=3)
    assert describe(model, batch, inputs, 8, ()) == {1: plain[1], 2: plain[2]}


def test_an_answer_ends_with_its_turn_though_the_checkpoint_names_only_the_end_of_a_document(qwen):
    describer = Describer(qwen)
    tokenizer = describer._processor.tokenizer
    script = iter(tokenizer.encode("A tree.<|im_end|>\n<|im_start|>user\nMore?<|endoftext|>"))

    def scripted(_module, _inputs, logits):
        return torch.nn.functional.one_hot(torch.tensor([[next(script)]]), logits.shape[-1]).to(logits.dtype)

    describer._model.lm_head.register_forward_hook(scripted)

    assert describer._model.generation_config.eos_token_id == tokenizer.convert_tokens_to_ids("<|endoftext|>")
    assert describer(Batch([picture(1)])) == {0: b"A tree."}
    assert tokenizer.decode(describer._inputs(b"Trees")["input_ids"][0]).endswith("</think>\n\n")


def test_a_long_summary_gets_a_part_of_its_own_and_slides_share_theirs(qwen, monkeypatch):
    describer, parts = Describer(qwen), []
    monkeypatch.setattr(describer._device, "room_mib", lambda: 1700)
    monkeypatch.setattr(describer, "_describe", lambda batch: parts.append(batch.live()) or {})
    describer(Batch([picture(1), picture(2), b"word " * 6000, picture(3), picture(4), picture(5)]))

    assert parts == [[2], [0, 1, 3, 4], [5]]


def test_a_model_that_overflows_does_not_load(tmp_path, qwen):
    model = AutoModelForImageTextToText.from_pretrained(folder := checkpoints.qwen(tmp_path / "model"))
    model.lm_head.weight.data[0] = torch.nan
    model.save_pretrained(folder)

    with pytest.raises(FloatingPointError):
        Describer(qwen | {"path": str(folder)})
