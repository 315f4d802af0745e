"""From a model's `.bin` file and its vocabularies to a checkpoint."""

import gzip
import json
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from abreast_models import tags
from abreast_models.checkpoint import FORMAT_VERSION, Checkpoint, CheckpointConfig, weight_shapes
from abreast_models.config import MARIAN_READING, Architecture, LanguagePair, Task
from abreast_models.errors import ModelError
from abreast_models.families.firefox.binary import Items, read_items
from abreast_models.storage import first_problem, read_bytes, read_json
from abreast_models.tokenizer import Tokenizer, spelled_pieces

SETTINGS_ITEM = "special:model.yml"
REQUIRED_SETTINGS = {"type": "transformer", "transformer-decoder-autoreg": "rnn", "dec-cell": "ssru"}
_ASSUMED_SETTINGS = {
    "right-left": False,
    "transformer-ffn-depth": 2,
    "transformer-no-projection": False,
    "transformer-postprocess": "dan",
    "transformer-postprocess-emb": "d",
    "transformer-postprocess-top": "",
    "transformer-preprocess": "",
    "transformer-rnn-projection": False,
    "transformer-tied-layers": [],
    "transformer-train-position-embeddings": False,
}
"""Older files lack some of these. Another value would run without an error, and translate wrongly."""

_TOP_LEVEL = {"logit_bias": "decoder_ff_logit_out_b"}
_BLOCKS = {"self_attention": "self", "cross_attention": "context", "feed_forward": "ffn", "recurrence": "rnn"}
_PARTS = {
    "query": "q",
    "key": "k",
    "value": "v",
    "output": "o",
    "up": "1",
    "down": "2",
    "input": "",
    "forget": "f",
}
_NORMS = {"self": "Wo", "context": "Wo", "ffn": "ffn", "rnn": "ffn"}
_PAIR_IN_NAME = re.compile(r"model\.(hbs|[a-z]{2})(hbs|[a-z]{2})\.")


def pairs_for(source: str, target: str) -> tuple[LanguagePair, ...]:
    """From Mozilla's codes. Its Serbo-Croatian model also reads Serbian in Cyrillic."""
    sources = tags.covered_by(source) + ["sr"] * (source == "hbs")
    return tuple(LanguagePair(source=a, target=b) for a in sources for b in tags.covered_by(target))


def import_model(
    name: str, pairs: tuple[LanguagePair, ...], content: bytes, vocabularies: list[bytes]
) -> Checkpoint:
    """`vocabularies` are SentencePiece models: one for both sides, or the source's and the target's."""
    import yaml  # A cached start never needs it.

    try:
        items = read_items(content)
        settings = yaml.safe_load(items[SETTINGS_ITEM].tobytes().rstrip(b"\0"))
        _check_settings(name, dict(settings))
        tokenizer, embeddings = _read_vocabularies(name, items, vocabularies)
        architecture = _read_architecture(settings, embeddings)
        weights = {
            ours: embeddings[ours] if ours in embeddings else _weight(items[stored_name(ours)], shape)
            for ours, shape in weight_shapes(architecture).items()
        }
        end = spelled_pieces(vocabularies[-1]).index("</s>")
    except KeyError as error:
        raise ModelError(f"{name} is not supported: it lacks {error}") from error
    except ValidationError as error:
        raise ModelError(f"{name} is not supported: {first_problem(error)}") from error
    except (ValueError, TypeError, ZeroDivisionError, yaml.YAMLError) as error:
        raise ModelError(f"the weights of {name} cannot be read: {error}") from error
    config = CheckpointConfig(
        format_version=FORMAT_VERSION,
        name=name,
        direction="forward",
        architecture=architecture,
        reading=MARIAN_READING,
        task=Task(pairs=pairs, start_piece=end, end_piece=end),
    )
    return Checkpoint(config, weights, tokenizer)


def find_weights(folder: Path) -> list[Path]:
    return _find(folder, "model*.bin")


def import_folder(folder: Path) -> Checkpoint:
    """A folder with the files as Mozilla publishes them, compressed or not."""
    patterns = ["srcvocab*.spm", "trgvocab*.spm"] if _find(folder, "srcvocab*.spm") else ["vocab*.spm"]
    paths = []
    for pattern in ("model*.bin", *patterns):
        if len(found := _find(folder, pattern)) != 1:
            raise ModelError(f"{folder} must hold one {pattern}, and it holds {len(found)}")
        paths += found
    content, *vocabularies = map(_unpacked, paths)
    return import_model(folder.name, _read_pairs(paths[0]), content, vocabularies)


def stored_name(name: str) -> str:
    """What Marian calls the weight that a checkpoint calls `name`, other than embeddings."""
    if name in _TOP_LEVEL:
        return _TOP_LEVEL[name]
    stack, _, layer, block, part, kind = name.split(".")
    prefix = f"{stack}_l{int(layer) + 1}_{_BLOCKS[block]}"
    if part == "norm":
        return f"{prefix}_{_NORMS[_BLOCKS[block]]}_ln_{'scale' if kind == 'weight' else 'bias'}"
    return f"{prefix}_{'W' if kind == 'weight' else 'b'}{_PARTS[part]}"


def _check_settings(name: str, settings: dict[str, Any]) -> None:
    for key, expected in (REQUIRED_SETTINGS | _ASSUMED_SETTINGS).items():
        if (found := settings.get(key, _ASSUMED_SETTINGS.get(key))) != expected:
            raise ModelError(
                f"{name} is not supported: its {key} is {found!r}, where Firefox's is {expected!r}"
            )
    if not (settings.get("tied-embeddings") or settings.get("tied-embeddings-all")):
        raise ModelError(f"{name} is not supported: its output layer is not tied to its embeddings")


def _read_architecture(settings: dict[str, Any], embeddings: Items) -> Architecture:
    return Architecture(
        family="firefox",
        vocabulary_size=len(embeddings["embedding.weight"]),
        source_vocabulary_size=len(embeddings.get("source_embedding.weight", ())),
        width=settings["dim-emb"],
        feed_forward_width=settings["transformer-dim-ffn"],
        heads=settings["transformer-heads"],
        head_width=settings["dim-emb"] // settings["transformer-heads"],
        encoder_layers=settings["enc-depth"],
        decoder_layers=settings["dec-depth"],
        activation=settings["transformer-ffn-activation"],
        norm_first=False,
    )


def _read_vocabularies(name: str, items: Items, vocabularies: list[bytes]) -> tuple[Tokenizer, Items]:
    """Two vocabularies are numbered as one: the target's pieces, and then those that only the source has."""
    tables = [items["Wemb"]] * 2 if "Wemb" in items else [items["encoder_Wemb"], items["decoder_Wemb"]]
    try:
        source, target = spelled_pieces(vocabularies[0]), spelled_pieces(vocabularies[-1])
    except RuntimeError as error:
        raise ModelError(f"a vocabulary of {name} is damaged: {error}") from error
    for pieces, table in zip((source, target), tables, strict=True):
        if len(pieces) != len(table):
            raise ModelError(f"{name} has {len(table)} embeddings for a vocabulary of {len(pieces)} pieces")
    if vocabularies[0] == vocabularies[-1] and "Wemb" in items:
        return Tokenizer(vocabularies[0]), {"embedding.weight": tables[1]}
    numbers = {piece: number for number, piece in enumerate(dict.fromkeys([*target, *source]))}
    rows = {piece: row for row, piece in enumerate(source)}
    renumbered = tables[0][[rows.get(piece, rows["<unk>"]) for piece in numbers]]
    tokenizer = Tokenizer(vocabularies[0], vocabularies[-1], json.dumps(numbers).encode())
    return tokenizer, {"embedding.weight": tables[1], "source_embedding.weight": renumbered}


def _weight(item: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Marian's matrices are [inputs, outputs], and its vectors [1, outputs]."""
    return item.ravel() if len(shape) == 1 else item.T


def _read_pairs(weights: Path) -> tuple[LanguagePair, ...]:
    metadata = weights.with_name("metadata.json")
    about = read_json(metadata) if metadata.exists() else {}
    codes = about.get("sourceLanguage"), about.get("targetLanguage")
    if not all(codes) and (in_name := _PAIR_IN_NAME.match(weights.name)):
        codes = in_name[1], in_name[2]
    if not all(codes):
        raise ModelError(
            f"{weights.parent} names no language pair: call the weights model.deen.bin, for instance, "
            "or set sourceLanguage and targetLanguage in a metadata.json"
        )
    return pairs_for(*map(str, codes))


def _find(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern)) or sorted(folder.glob(f"{pattern}.gz"))


def _unpacked(path: Path) -> bytes:
    try:
        return gzip.decompress(read_bytes(path)) if path.suffix == ".gz" else read_bytes(path)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ModelError(f"{path} is damaged: {error}") from error
