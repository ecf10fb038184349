"""Tiny checkpoints of the real architectures, with random weights and their real processor classes."""

import torch
import transformers
from huggingface_hub import snapshot_download
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
from tokenizers.pre_tokenizers import ByteLevel

QWEN_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>"]
QWEN_TOKENS += ["<|image_pad|>", "<|video_pad|>"]
# The shape of Qwen3.5's conversations: turns, a picture's place, and thinking unless it is turned off.
QWEN_CHAT = (
    "{% for turn in messages %}<|im_start|>{{ turn.role + '\n' }}{% for part in turn.content %}"
    "{{ '<|vision_start|><|image_pad|><|vision_end|>' if part.type == 'image' else part.text }}"
    "{% endfor %}<|im_end|>{{ '\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>{{ 'assistant\n<think>\n' }}"
    "{% if enable_thinking is false %}{{ '\n</think>\n\n' }}{% endif %}{% endif %}"
)


def _byte_tokenizer():
    vocabulary = {piece: number for number, piece in enumerate([*sorted(ByteLevel.alphabet()), *QWEN_TOKENS])}
    return transformers.Qwen2Tokenizer(vocabulary, [], extra_special_tokens=QWEN_TOKENS[1:])


def _all_but_weights(name):
    return snapshot_download(name, allow_patterns=["*.json", "*.txt"])


def qwen(folder):
    """Like Qwen3.5-9B, it has no generation_config.json, and names only the token that ends a document."""
    torch.manual_seed(0)
    tokenizer = _byte_tokenizer()
    end, _, _, start_of_picture, end_of_picture, picture, video = tokenizer.convert_tokens_to_ids(QWEN_TOKENS)
    text = {"vocab_size": len(tokenizer), "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 4}
    text |= {"head_dim": 32, "num_attention_heads": 2, "num_key_value_heads": 1}
    text |= {"linear_num_key_heads": 2, "linear_num_value_heads": 2, "linear_key_head_dim": 16}
    text |= {"linear_value_head_dim": 16, "initializer_range": 0.3, "eos_token_id": end}
    text |= {"rope_parameters": {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}}
    vision = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 64}
    config = transformers.Qwen3_5Config(
        text_config=text,
        vision_config=vision,
        image_token_id=picture,
        video_token_id=video,
        vision_start_token_id=start_of_picture,
        vision_end_token_id=end_of_picture,
    )
    transformers.Qwen3_5ForConditionalGeneration(config).save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    pixels = {"shortest_edge": 65_536, "longest_edge": 16_777_216}
    transformers.Qwen3VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(patch_size=16, size=pixels),
        tokenizer=tokenizer,
        video_processor=transformers.Qwen3VLVideoProcessor(),
        chat_template=QWEN_CHAT,
    ).save_pretrained(folder)
    return folder


def parakeet(folder):
    torch.manual_seed(0)
    real = _all_but_weights("nvidia/parakeet-tdt-0.6b-v3")
    config = transformers.AutoConfig.from_pretrained(real, decoder_hidden_size=32, initializer_range=0.5)
    config.encoder_config.update({"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2})
    config.encoder_config.update({"subsampling_conv_channels": 8, "initializer_range": 0.2})
    model = transformers.ParakeetForTDT(config)
    model.joint.head.weight.data[config.vocab_size] = 0  # or it would stay at one frame for ever
    model.joint.head.bias.data[config.vocab_size] = -100
    model.generation_config = transformers.GenerationConfig.from_pretrained(real)
    model.save_pretrained(folder)
    transformers.AutoProcessor.from_pretrained(real).save_pretrained(folder)
    return folder


def whisper_turbo(folder):
    torch.manual_seed(0)
    real = _all_but_weights("openai/whisper-large-v3-turbo")
    sizes = {"d_model": 80, "encoder_layers": 1, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64}
    model = transformers.WhisperForConditionalGeneration(
        transformers.AutoConfig.from_pretrained(real, **sizes)
    )
    model.generation_config = transformers.GenerationConfig.from_pretrained(real)
    model.save_pretrained(folder)
    transformers.AutoProcessor.from_pretrained(real).save_pretrained(folder)
    return folder


def sentence_model(folder, pooling, dense=False, include_prompt=True, prompts=None):
    torch.manual_seed(0)
    tokenizer = _byte_tokenizer()
    config = transformers.Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=16,
        initializer_range=0.2,
    )
    transformers.Qwen3Model(config).save_pretrained(folder / "plain")
    tokenizer.save_pretrained(folder / "plain")
    modules = [Transformer(str(folder / "plain")), Pooling(32, pooling, include_prompt=include_prompt)]
    SentenceTransformer(modules=modules + [Dense(32, 24)] * dense, prompts=prompts).save(str(folder))
    return folder


def cross_encoder(folder):
    """bge-reranker-v2-m3 is an XLM-RoBERTa with one label."""
    torch.manual_seed(0)
    tokenizer = _byte_tokenizer()
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.XLMRobertaConfig(
        vocab_size=len(tokenizer), max_position_embeddings=514, num_labels=1, initializer_range=0.2, **sizes
    )
    transformers.XLMRobertaForSequenceClassification(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
