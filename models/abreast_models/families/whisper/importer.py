"""Reads a Whisper model from a folder in the layout of `transformers`."""

from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from abreast_models.checkpoint import Weights, read_weights
from abreast_models.config import Architecture
from abreast_models.errors import ModelError
from abreast_models.families.whisper.bundle import FRAMES, TOKENIZER_FILE, SpecialPieces, WhisperConfig
from abreast_models.importers import CONFIG_FILE, SAFETENSORS_FILE
from abreast_models.storage import first_problem, read_json

GENERATION_FILE = "generation_config.json"
SIDE_FILES = (GENERATION_FILE, TOKENIZER_FILE)


def require_whisper(folder: Path, name: str) -> None:
    if (kind := read_json(folder / CONFIG_FILE).get("model_type")) != "whisper":
        raise ModelError(f"{name} is a model of type {kind!r}, and a recognizer must be of type 'whisper'")


def read_config(folder: Path, name: str) -> WhisperConfig:
    require_whisper(folder, name)
    config, generation = read_json(folder / CONFIG_FILE), read_json(folder / GENERATION_FILE)
    try:
        if config["max_source_positions"] != FRAMES:
            raise ModelError(f"{name} is not supported: its encoder does not take 30 seconds")
        architecture = _architecture(config)
        pieces = _special_pieces(generation, architecture.vocabulary_size)
        if max(pieces.end, pieces.start, pieces.no_timestamps) >= architecture.vocabulary_size:
            raise ModelError(f"the {GENERATION_FILE} of {name} names tokens that its vocabulary lacks")
        return WhisperConfig(
            architecture=architecture,
            mel_bands=config["num_mel_bins"],
            longest_text=config["max_target_positions"],
            pieces=pieces,
            alignment_heads=_alignment_heads(generation, architecture),
        )
    except KeyError as error:
        raise ModelError(f"the configuration of {name} lacks the key {error}") from error
    except ValidationError as error:
        raise ModelError(f"{name} is not supported: {first_problem(error)}") from error


def read_whisper_weights(folder: Path) -> Weights:
    return {key.removeprefix("model."): each for key, each in read_weights(folder / SAFETENSORS_FILE).items()}


def _architecture(config: dict[str, Any]) -> Architecture:
    return Architecture(
        family="classic",
        vocabulary_size=config["vocab_size"],
        width=config["d_model"],
        feed_forward_width=config["encoder_ffn_dim"],
        heads=config["encoder_attention_heads"],
        head_width=config["d_model"] // config["encoder_attention_heads"],
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        activation="gelu",
        norm_epsilon=1e-5,
        scale_embeddings=False,
    )


def _alignment_heads(generation: dict[str, Any], architecture: Architecture) -> list[tuple[int, int]]:
    """A distilled model often lists its teacher's. Then the decoder's later half is used, as in Whisper."""
    layers, heads = architecture.decoder_layers, architecture.heads
    listed = sorted((layer, head) for layer, head in generation.get("alignment_heads") or ())
    if listed and all(layer < layers and head < heads for layer, head in listed):
        return listed
    return list(product(range(layers // 2, layers), range(heads)))


def _special_pieces(generation: dict[str, Any], vocabulary_size: int) -> SpecialPieces:
    languages = generation.get("lang_to_id", {})
    return SpecialPieces(
        end=generation["eos_token_id"],
        start=generation["decoder_start_token_id"],
        # Its place in every Whisper. A distilled model's `prev_sot_token_id` may be another vocabulary's.
        previous=generation["no_timestamps_token_id"] - 2,
        transcribe=generation["task_to_id"]["transcribe"] if languages else None,
        no_timestamps=generation["no_timestamps_token_id"],
        # Whisper's code for Javanese is not the standard one.
        languages={key.strip("<|>").replace("jw", "jv"): piece for key, piece in languages.items()},
        suppressed=[
            piece for piece in generation.get("suppress_tokens") or () if 0 <= piece < vocabulary_size
        ],
    )
