"""The real reranker and another checkpoint, against transformers."""

import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from inference_sidecar.batch import Batch
from inference_sidecar.models.reranker import Reranker
from tests.support import checkpoints
from tests.support.models import parameters_for

pytestmark = pytest.mark.timeout(1200)

PAIRS = [
    ["Wann ist die Klausur?", "The exam takes place on 12 March."],
    ["Wann ist die Klausur?", "B-trees keep keys sorted. " * 100],
    ["what is a <s> tag", "The element </s> strikes text out."],
]


def both_sides(parameters):
    results = Reranker(parameters)(Batch([json.dumps(pair).encode() for pair in PAIRS]))
    folder = Path(parameters["path"])
    tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    tokens = tokenizer(PAIRS, padding=True, truncation=True, max_length=192, return_tensors="pt")
    with torch.inference_mode():
        plain = AutoModelForSequenceClassification.from_pretrained(folder)(**tokens).logits[:, 0].tolist()
    return [json.loads(results[row]) for row in range(len(PAIRS))], plain


def test_int8_gives_the_logits_of_float32_and_knows_an_answer_across_languages(tmp_path):
    ours, plain = both_sides(parameters_for("rerank", tmp_path))

    assert ours == pytest.approx(plain, abs=0.6)
    assert ours[0] > ours[1] + 3


def test_any_other_cross_encoder_runs_too(tmp_path):
    ours, plain = both_sides(
        parameters_for("rerank", tmp_path, checkpoints.cross_encoder(tmp_path / "model"))
    )

    assert ours == pytest.approx(plain, abs=0.05)
    assert len(set(ours)) == len(PAIRS)
