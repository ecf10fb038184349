"""Samples to timed words with Parakeet, a transducer that also says how long each token lasts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoProcessor, ParakeetForTDT

from inference_sidecar.batch import Batch
from inference_sidecar.contract import SAMPLE_RATE
from inference_sidecar.models import cpu
from inference_sidecar.models.device import Device
from inference_sidecar.models.loading import cancellable, load
from inference_sidecar.models.replay import Recorder, Replay, Slots, recorder_for
from inference_sidecar.models.speech.conformer import load_in_int8
from inference_sidecar.models.speech.timing import Token, Written, words_of

LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
ENCODED_AT_ONCE = 32


@dataclass(frozen=True)
class Step:
    token: int
    frame: int
    frames: int  # that it lasts
    log_probability: float


class Parakeet:
    def __init__(self, model: Any, processor: Any, device: Device, recorder: Recorder | None) -> None:
        self._model, self._extractor, self._tokenizer = (
            model,
            processor.feature_extractor,
            processor.tokenizer,
        )
        self._device, self._recorder = device, recorder
        # The multilingual checkpoint has tokens for languages, though it never writes them.
        self.languages = LANGUAGES.split() if "<|de|>" in self._tokenizer.get_vocab() else ["en"]
        self._network = Network(model, in_int8=device.uses_onednn)
        model.decoder = model.joint = None  # the network has taken their weights
        self._frame_seconds = (
            self._extractor.hop_length * model.encoder.config.subsampling_factor / SAMPLE_RATE
        )

    @classmethod
    def load(cls, folder: str, device: Device) -> "Parakeet":
        if device.uses_onednn:
            model = cancellable(load_in_int8(Path(folder), device.dtype), device)
        else:
            model = load(ParakeetForTDT, folder, device)
        return cls(model, AutoProcessor.from_pretrained(folder), device, recorder_for(model))

    def write(self, batch: Batch, samples: Mapping[int, NDArray[Any]]) -> dict[int, Written]:
        rows = sorted(samples, key=lambda row: len(samples[row]))
        # On a CPU, one window at a time costs no speed, and lets a cancelled one stop alone.
        size = ENCODED_AT_ONCE if self._device.is_like_gpu else 1
        encoded: dict[int, Tensor] = {}
        for start in range(0, len(rows), size):
            encoded |= batch.attempt(rows[start : start + size], partial(self._encode, samples)) or {}
        return {row: self._written(steps) for row, steps in self.decode(batch, encoded).items()}

    def _encode(self, samples: Mapping[int, NDArray[Any]], rows: list[int]) -> dict[int, Tensor]:
        name = self._device.name
        inputs = self._extractor(
            [samples[row] for row in rows], sampling_rate=SAMPLE_RATE, return_tensors="pt"
        )
        features, mask = inputs.input_features.to(name, self._device.dtype), inputs.attention_mask.to(name)
        if len(rows) == 1:
            return {rows[0]: self._model.get_audio_features(features[:, mask[0]]).pooler_output[0]}
        output = self._model.get_audio_features(features, mask)
        lengths = output.attention_mask.sum(dim=1).tolist()
        return {row: output.pooler_output[at, : lengths[at]] for at, row in enumerate(rows)}

    def decode(self, batch: Batch, encoded: Mapping[int, Tensor]) -> dict[int, list[Step]]:
        """Decode greedily. A row leaves the batch as soon as it ends or is cancelled."""
        if not (rows := batch.live(encoded)):
            return {}
        decoder = Decoder(self._network, [encoded[row] for row in rows], self._recorder)
        written: dict[int, list[Step]] = {row: [] for row in rows}
        while rows:
            with batch.computing(rows, stop_when=lambda _: False):  # a step takes under a millisecond
                steps = decoder.step()
            live, keep = set(batch.live(rows)), []
            for position, (row, step) in enumerate(zip(rows, steps, strict=True)):
                if step.token != self._network.blank:
                    written[row].append(step)
                if row in live and step.frame + step.frames < len(encoded[row]):
                    keep.append(position)
            if len(keep) < len(rows) and (rows := [rows[position] for position in keep]):
                decoder.keep(keep)
        return {row: written[row] for row in batch.live(written)}

    def _written(self, steps: list[Step]) -> Written:
        def decode(tokens: list[int]) -> str:
            pieces = self._tokenizer.convert_ids_to_tokens(tokens, skip_special_tokens=True)
            return "".join(pieces).replace("\u2581", " ")

        tokens = [Token(it.token, (it.frame + it.frames / 2) * self._frame_seconds) for it in steps]
        return Written(words_of(tokens, decode), sum(it.log_probability for it in steps) / max(1, len(steps)))


class Network(nn.Module):
    """The prediction and joint networks, with each layer of the LSTM as one linear layer."""

    def __init__(self, model: Any, in_int8: bool) -> None:
        super().__init__()

        def linear(weight: Tensor, bias: Tensor) -> Any:
            weight, bias = weight.detach().float(), bias.detach().float()
            return (
                cpu.Int8Linear(weight, bias)
                if in_int8
                else partial(nn.functional.linear, weight=weight, bias=bias)
            )

        config, decoder, head = model.config, model.decoder, model.joint.head
        self.blank, self.most_at_a_frame = config.blank_token_id, config.max_symbols_per_step
        self.embeddings = decoder.embedding.weight.detach().float()
        self.durations = torch.tensor(config.durations, device=self.embeddings.device)
        self.layers = [
            linear(torch.cat([of_input, of_state], dim=1), input_bias.float() + state_bias.float())
            for of_input, of_state, input_bias, state_bias in decoder.lstm.all_weights
        ]
        self.projector = linear(decoder.decoder_projector.weight, decoder.decoder_projector.bias)
        self.head, self.activation = linear(head.weight, head.bias), model.joint.activation


class Decoder:
    """The state of some windows. It lies in tensors that stay in place, so that a step can be recorded."""

    def __init__(self, network: Network, encoded: list[Tensor], recorder: Recorder | None) -> None:
        self._network, self._recorder = network, recorder
        self._audio = nn.utils.rnn.pad_sequence(encoded, batch_first=True).float()
        count, width = len(encoded), network.embeddings.shape[1]
        self._memory = self._audio.new_zeros(count, len(network.layers), 2, width)  # each layer's h and c
        self._prediction = self._audio.new_zeros(count, width)
        self._counters = self._audio.new_zeros(count, 2, dtype=torch.long)  # the frame, and tokens at it
        self._slots, self._replay = Slots(count, bool(recorder)), Replay(self._compute, recorder)
        start = self._counters[:, 0] + network.blank
        self._predict(start, torch.ones_like(start, dtype=torch.bool))

    def step(self) -> list[Step]:
        rows = self._slots.gathered(self._replay(self._counters)).tolist()
        if any(math.isnan(row[-1]) for row in rows):  # as when float16 overflows
            raise FloatingPointError("Parakeet's output is not finite.")
        return [
            Step(int(token), int(frame), int(frames), sureness) for token, frame, frames, sureness in rows
        ]

    def keep(self, rows: list[int]) -> None:
        if kept := self._slots.keep(rows):
            state = (self._audio, self._memory, self._prediction, self._counters)
            self._audio, self._memory, self._prediction, self._counters = (it[kept] for it in state)
            self._replay = Replay(self._compute, self._recorder)

    def _compute(self, counters: Tensor) -> Tensor:
        network, (frame, at_frame) = self._network, counters.T
        places = torch.arange(len(frame), device=frame.device)
        heard = self._audio[places, frame.clamp(max=self._audio.shape[1] - 1)]
        logits = network.head(network.activation(heard + self._prediction))
        sureness, token = logits[:, : -len(network.durations)].log_softmax(dim=1).max(dim=1)
        frames = network.durations[logits[:, -len(network.durations) :].argmax(dim=1)]
        is_blank = token == network.blank
        frames = torch.maximum(frames, (is_blank | (at_frame + 1 >= network.most_at_a_frame)).long())
        result = torch.stack([token, frame, frames, sureness], dim=1)
        self._predict(token, ~is_blank)
        self._counters.copy_(torch.stack([frame + frames, (at_frame + 1) * (frames == 0)], dim=1))
        return result

    def _predict(self, tokens: Tensor, is_new: Tensor) -> None:
        """Feed each row's token to the LSTM, where it has a new one."""
        values, is_new = self._network.embeddings[tokens], is_new[:, None]
        for number, layer in enumerate(self._network.layers):
            hidden, cell = self._memory[:, number].unbind(dim=1)
            enter, forget, candidate, leave = layer(torch.cat([values, hidden], dim=1)).chunk(4, dim=1)
            new_cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
            values = leave.sigmoid() * new_cell.tanh()
            cell.copy_(torch.where(is_new, new_cell, cell))
            hidden.copy_(torch.where(is_new, values, hidden))
        self._prediction.copy_(torch.where(is_new, self._network.projector(values), self._prediction))
