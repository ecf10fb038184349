"""What all the large models share: cutting loops, recorded steps, parts that fit, and the CPU's cores."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from inference_sidecar import cores
from inference_sidecar.batch import Batch
from inference_sidecar.contract import SidecarError
from inference_sidecar.models import kernels
from inference_sidecar.models.decoding import looping_tail
from inference_sidecar.models.device import Device, in_parts
from inference_sidecar.models.replay import CannotRecord, Replay
from inference_sidecar.models.speech.timing import Word
from inference_sidecar.models.speech.transcriber import _skipped
from inference_sidecar.models.speech.voice import Speech
from tests.support.media import RATE


def test_a_loop_is_cut_and_a_skipped_phrase_is_heard_again():
    speech = Speech(
        np.zeros(20 * RATE, np.float32), [(0, 3 * RATE), (5 * RATE, 9 * RATE), (12 * RATE, 14 * RATE)]
    )
    words = [Word(" one", 0.5, 1), Word(" two.", 2, 2.4), Word(" Three", 7.5, 8.5)]

    assert [part.spans for part in _skipped(speech, words)] == [[(5 * RATE, 9 * RATE)]]
    assert looping_tail([9, *[1, 2, 3] * 6]) == 15
    assert looping_tail([9, *[1, 2, 3] * 2]) == 0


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
    assert in_parts(Batch(inputs), compute, float("inf"), lambda _: 1) == dict(enumerate(inputs))
    most = 0
    with pytest.raises(torch.OutOfMemoryError):
        in_parts(Batch(inputs), compute, float("inf"), lambda _: 1)


def test_models_share_the_cores_and_a_cancelled_batch_does_not_wait(tmp_path, monkeypatch):
    monkeypatch.setenv(cores.DIRECTORY_VARIABLE, str(tmp_path))
    polls = []
    with (
        cores.reserved(Batch([b""])),
        cores.reserved(Batch([b""], lambda: polls.append(1) or {0} & {3 - len(polls)})),
    ):
        assert len(polls) == 3
    with cores.reserved(Batch([b""], lambda: polls.append(1) or set())):
        assert len(polls) == 3


def test_models_that_see_the_same_free_memory_do_not_plan_with_it_twice(monkeypatch):
    total, weights = 24_000, {"0.68": 9000, "0.25": 3000}
    free = total - sum(weights.values())
    monkeypatch.setattr("inference_sidecar.models.cuda.require_usable", lambda: None)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free << 20, total << 20))

    def room(share):
        for name in ("memory_allocated", "memory_reserved"):
            monkeypatch.setattr(torch.cuda, name, lambda: weights[share] << 20)
        return Device({"gpu_share": share}).room_mib()

    assert 0.7 * free < sum(map(room, weights)) < free
    free = 1000  # another program has taken the rest
    assert room("0.68") < free


def test_a_model_that_is_meant_for_the_gpu_never_loads_on_the_cpu():
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    with pytest.raises(SidecarError, match="cannot use the GPU"):
        Device({"gpu_share": "0.5"})


def test_fast_kernels_that_fail_their_trial_give_way_to_the_reference_ones(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "fla", object())
    kernels.choose(SimpleNamespace(is_gpu=True, name="cpu", dtype=torch.float32))

    assert (sys.modules["fla"], "Using slow reference kernels" in caplog.text) == (None, True)
