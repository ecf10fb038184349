"""llama.cpp's server, with a tiny vision-language model of random weights."""

import shutil
import string
import subprocess

import gguf
import httpx
import numpy as np

from tests.support.processes import free_port

LLAMA_SERVER = shutil.which("llama-server")
WIDTH, HEADS, CONTEXT = 64, 2, 65_536
IMAGE_SIZE, PATCH_SIZE, POOLING = 64, 8, 1
WORDS = [f"▁{letter}{end}" for letter in string.ascii_lowercase for end in ("", ".")]
SPECIAL = ["<unk>", "<s>", "</s>", "<start_of_image>", "<end_of_image>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def random(*shape):
    return np.random.default_rng(shape).normal(0, 0.3, shape).astype(np.float32)


def ones(length):
    return np.ones(length, np.float32)


def save(writer, tensors):
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_language_model(path):
    """Write a one-layer Llama that says nothing but `WORDS`, and never ends by itself."""
    writer, tokens = gguf.GGUFWriter(path, "llama"), SPECIAL + BYTES + WORDS
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    kinds = gguf.TokenType
    writer.add_token_types(
        [kinds.CONTROL] * len(SPECIAL) + [kinds.BYTE] * len(BYTES) + [kinds.NORMAL] * len(WORDS)
    )
    output = 10 * random(len(tokens), WIDTH)
    output[: -len(WORDS)] = 0
    matrices = ("attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    save(
        writer,
        {"token_embd.weight": random(len(tokens), WIDTH), "output.weight": output}
        | {f"{name}.weight": ones(WIDTH) for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")}
        | {f"blk.0.{name}.weight": random(WIDTH, WIDTH) for name in matrices}
        # With even attention, every token of the prompt bears on the answer.
        | {"blk.0.attn_q.weight": np.zeros((WIDTH, WIDTH), np.float32)},
    )


def write_vision_encoder(path):
    """Write a one-layer encoder and projector of Gemma 3's kind."""
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.GEMMA3)
    writer.add_vision_image_size(IMAGE_SIZE)
    writer.add_vision_patch_size(PATCH_SIZE)
    writer.add_vision_projector_scale_factor(POOLING)
    writer.add_vision_embedding_length(WIDTH)
    writer.add_vision_feed_forward_length(WIDTH)
    writer.add_vision_projection_dim(WIDTH)
    writer.add_vision_block_count(1)
    writer.add_vision_head_count(HEADS)
    writer.add_vision_attention_layernorm_eps(1e-5)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    matrices = ("attn_q", "attn_k", "attn_v", "attn_out", "ffn_up", "ffn_down")
    save(
        writer,
        {
            "v.patch_embd.weight": random(WIDTH, 3, PATCH_SIZE, PATCH_SIZE),
            "v.position_embd.weight": random((IMAGE_SIZE // PATCH_SIZE) ** 2, WIDTH),
            "mm.input_projection.weight": random(WIDTH, WIDTH),
        }
        | {f"{name}.weight": ones(WIDTH) for name in ("v.blk.0.ln1", "v.blk.0.ln2", "mm.soft_emb_norm")}
        | {f"v.blk.0.{name}.weight": random(WIDTH, WIDTH) for name in matrices},
    )


class LlamaServer:
    """Starts the server without waiting for it to load, since the client must do that."""

    def __init__(self, folder, *flags):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        write_language_model(folder / "model.gguf")
        write_vision_encoder(folder / "vision.gguf")
        command = [
            *(LLAMA_SERVER, "--offline", "--port", str(port), "--model", "model.gguf"),
            *("--chat-template", "chatml", "--threads", "1", "--parallel", "2", "--ctx-size", str(CONTEXT)),
            *flags,
        ]
        self._process = subprocess.Popen(command, cwd=folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    async def generating(self):
        """Return how many tokens each busy slot has written."""
        assert self._process.poll() is None
        async with httpx.AsyncClient(trust_env=False, verify=False) as client:
            slots = (await client.get(f"{self.url}/slots")).json()
        return [slot["next_token"][0]["n_decoded"] for slot in slots if slot["is_processing"]]
