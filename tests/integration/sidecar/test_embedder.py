"""The real embedder and other kinds of checkpoint, against sentence-transformers."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

from inference_sidecar import contract
from inference_sidecar.batch import Batch
from inference_sidecar.models.bert import Int8Encoder
from inference_sidecar.models.embedder import Embedder
from tests.support import checkpoints
from tests.support.models import parameters_for

pytestmark = pytest.mark.timeout(1200)

TEXTS = [
    "Wann ist die Klausur?",
    "The exam takes place in March.",
    "B-trees keep keys sorted. " * 300,
    "",
    "for (int i = 0; i < n; ++i) {\n    total += a[i] * b[i];\n}",
    "$\\sum_{i=1}^{n} x_i^2 \\neq \\frac{1}{2}$ | 3.14 | 2,718 |",
    "二分探索木はキーを整列して保持する。해시 테이블. Двоичное дерево. شجرة ثنائية 🌳",
]


@pytest.fixture(scope="module")
def parameters(tmp_path_factory):
    return parameters_for("embed", tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def embedder(parameters):
    return Embedder(parameters)


def vectors(embedder, texts):
    results = embedder(Batch([text.encode() for text in texts]))
    return np.array([np.frombuffer(results[row], np.float32) for row in range(len(texts))])


def test_embeddings_match_meaning_across_languages_whatever_the_batch(embedder):
    question, answer, other, *_ = vectors(embedder, TEXTS)

    assert question @ answer > question @ other
    assert (vectors(embedder, TEXTS[:1])[0] == question).all()
    assert np.linalg.norm(question) == pytest.approx(1)


def test_int8_gives_the_vectors_of_float32(embedder, parameters):
    plain = SentenceTransformer(parameters["path"], model_kwargs={"dtype": torch.float32})

    assert (vectors(embedder, TEXTS) * plain.encode(TEXTS)).sum(axis=1).min() > 0.99


def test_a_special_token_on_a_slide_is_text(parameters):
    first, *inner, last = Int8Encoder(Path(parameters["path"])).tokens("Strike <s>out</s>, then <pad>.")

    assert (first, last, min(inner) > 3) == (0, 2, True)


def test_the_default_embedder_needs_no_torch(parameters):
    program = (
        f"import sys, {Embedder.__module__} as it; it.Embedder({parameters}); print('torch' in sys.modules)"
    )

    assert subprocess.check_output([sys.executable, "-c", program]) == b"False\n"


def test_a_cancelled_text_stops_and_spares_its_batch_mate(embedder, monkeypatch):
    monkeypatch.setattr("inference_sidecar.batch.POLL_SECONDS", 0)
    polls, inputs = itertools.count(), [TEXTS[2].encode(), TEXTS[1].encode()]

    assert embedder(Batch(inputs, lambda: {0} if next(polls) > 1 else set())) == {
        1: embedder(Batch(inputs))[1]
    }


def test_the_default_model_keeps_the_identity_that_indexes_have_recorded(parameters, tmp_path):
    by_folder = parameters_for("embed", tmp_path, parameters["path"])

    assert (
        contract.identity(parameters)
        == contract.identity(by_folder | {"gpu_share": "0.1"})
        == "47f10b055b6562c513c73cf8"
    )
    assert contract.identity(parameters | {"weights": "other"}) != contract.identity(parameters)


@pytest.mark.parametrize(
    "recipe",
    [
        {"pooling": "lasttoken", "prompts": {"query": "Find: "}},
        {"pooling": "mean", "dense": True, "prompts": {"query": "Find: ", "document": "Text: "}},
        {"pooling": "mean", "include_prompt": False, "prompts": {"query": "Find: ", "document": "Text: "}},
    ],
)
async def test_another_model_s_prompts_pooling_and_dense_layers_apply(recipe, tmp_path, serve):
    plain = SentenceTransformer(str(folder := checkpoints.sentence_model(tmp_path / "model", **recipe)))
    texts = ["https://example.org/tree.png", "A B-tree keeps its keys sorted."]
    async with serve(sidecar=None, profile="cpu", embed_model=str(folder)) as api:
        embedder = api.service.embedder
        ours = [
            [await embedder.embed(it) for it in texts],
            [(await embedder.embed_query(it)).values for it in texts],
        ]

    for side, encode in zip(ours, (plain.encode_document, plain.encode_query), strict=True):
        expected = encode([{"text": text} for text in texts], normalize_embeddings=True)
        assert np.frombuffer(b"".join(side), np.float32) == pytest.approx(expected.ravel(), abs=0.02)
    assert ours[0] != ours[1]


def test_only_what_changes_stored_vectors_changes_a_model_s_identity(tmp_path):
    def identity(name, **recipe):
        folder = checkpoints.sentence_model(tmp_path / name / "model", "mean", **recipe)
        return contract.identity(parameters_for("embed", tmp_path / name, folder))

    assert identity("plain") == identity("query", prompts={"query": "Find: "})
    assert len({identity("a"), identity("b", dense=True), identity("c", prompts={"document": "Text: "})}) == 3
