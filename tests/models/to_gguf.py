"""Writes a Llama checkpoint as F16 GGUF, laid out as llama.cpp's converter does. prepare.mjs runs it.

Usage: to_gguf.py CONFIG WEIGHTS TOKENIZER TOKENIZER_CONFIG TARGET [--width N]
"""

import argparse
import json
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
import numpy as np
from safetensors.numpy import load_file


def widen(config, weights, width):
    """Pads the residual stream and the heads with zeros, which leaves the logits as they were.

    A mean square over more entries shrinks by `ratio`; the norms' weights and epsilon undo that.
    """
    ratio = config["hidden_size"] / width
    for key in ["hidden_size", "num_attention_heads", "num_key_value_heads"]:
        config[key] = round(config[key] / ratio)
    config["rms_norm_eps"] *= ratio
    kv_width = width * config["num_key_value_heads"] // config["num_attention_heads"]
    sizes = {round(size * ratio): size for size in [width, kv_width]}
    for name, weight in weights.items():
        padding = [(0, sizes.get(size, size) - size) for size in weight.shape]
        scale = ratio**0.5 if weight.ndim == 1 else 1
        weights[name] = np.pad(weight * np.float32(scale), padding)


def add_shape(writer, config):
    heads = config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)


def add_tokenizer(writer, tokenizer, settings):
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {added["content"] for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL
            for token in tokens
        ]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_unk_token_id(ids[settings["unk_token"]])
    writer.add_pad_token_id(ids[settings["pad_token"]])
    writer.add_add_space_prefix(False)
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def add_weights(writer, config, weights):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, weight in sorted(weights.items()):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # GGUF's Llama rotates neighbours, where Transformers' rotates a head's two halves.
            halves = weight.reshape(-1, 2, head // 2, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        writer.add_tensor(
            names.get_name(name, [".weight"]),
            weight.astype(np.float32 if weight.ndim == 1 else np.float16),
        )


def read_json(path):
    return json.loads(Path(path).read_bytes())


parser = argparse.ArgumentParser()
parser.add_argument("config", type=read_json)
parser.add_argument("weights", type=load_file)
parser.add_argument("tokenizer", type=read_json)
parser.add_argument("tokenizer_config", type=read_json)
parser.add_argument("target")
parser.add_argument("--width", type=int)
args = parser.parse_args()

if args.width:
    widen(args.config, args.weights, args.width)
writer = gguf.GGUFWriter(args.target, "llama")
writer.add_name("SmolLM2 135M Instruct")
writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
add_shape(writer, args.config)
add_tokenizer(writer, args.tokenizer, args.tokenizer_config)
add_weights(writer, args.config, args.weights)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
