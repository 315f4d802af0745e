"""A real llama.cpp server, with a small chat model from the hub."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import gguf
import httpx
import ml_dtypes
from safetensors.numpy import load_file

from abreast_models import ModelError
from abreast_models.hub import HubModel
from tests.support import needs
from tests.support.running import PATIENCE, eventually

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac"


@contextmanager
def llama_server(folder, key):
    """`TEST_LANGUAGE_MODEL` may name another SmolLM2."""
    program, model = (
        needs.program("llama-server"),
        HubModel.parse(os.environ.get("TEST_LANGUAGE_MODEL", SMALLEST)),
    )
    try:
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
            fetched = model.fetch(name, model.revision)
    except ModelError as error:
        needs.unavailable(str(error))
    write_gguf(fetched.parent, exact := folder / "exact.gguf")
    quantize = [needs.program("llama-quantize"), exact, weights := folder / "model.gguf", "q8_0", "1"]
    subprocess.run(quantize, check=True, capture_output=True)  # It pays for itself within 20 tokens.
    exact.unlink()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} --api-key {key} --threads 1 --parallel 1 --ctx-size 1024 --metrics"
    )
    command = [program, "--model", weights, *options.split(), "--no-warmup"]
    with (log := folder / "llama.log").open("w") as out, subprocess.Popen(command, stderr=out) as process:

        def is_ready():
            assert process.poll() is None, log.read_text()
            with suppress(httpx.HTTPError):
                return httpx.get(f"http://127.0.0.1:{port}/health", timeout=PATIENCE).is_success

        try:
            eventually(is_ready)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
        finally:
            process.kill()
            weights.unlink()


def write_gguf(folder, path):
    """For a Llama with SmolLM's tokenizer. conda-forge's llama.cpp comes without its own converter."""
    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = tokenizer["model"]["vocab"], {each["id"] for each in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [kinds.CONTROL if at in special else kinds.NORMAL for at in range(len(vocabulary))]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(folder / "model.safetensors").items():
        assert weight.dtype == ml_dtypes.bfloat16
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and not two halves.
            weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        name = names.get_name(name, [".weight"])
        if weight.ndim == 1:
            writer.add_tensor(name, weight.astype("float32"))
        else:
            writer.add_tensor(name, weight.view("uint16"), raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
