"""A tiny seeded Whisper, saved as `transformers` saves one, and calls that run it. Its pieces are bytes."""

import json

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import WhisperConfig, WhisperForConditionalGeneration

from abreast_models.families.whisper.bundle import FRAMES
from abreast_models.families.whisper.layout import heard_frames
from abreast_models.families.whisper.network import Branch, Decode, Encode, State
from abreast_models.families.whisper.vocabulary import Mask

SPECIAL = "endoftext startoftranscript en de transcribe startofprev nospeech notimestamps".split()
PIECES = {name: 256 + place for place, name in enumerate(SPECIAL)}
ALIGNMENT_HEADS = [[0, 1], [1, 0], [1, 1]]
TEXT = [257, 258, 260, 263, *range(40, 59)]
SPECTRA = np.random.RandomState(0).normal(0, 0.5, (2 * FRAMES, 80)).astype(np.float32)


def save_whisper(folder, width=32):
    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 2 * width}
    config = WhisperConfig(
        vocab_size=256 + len(SPECIAL),
        d_model=width,
        init_std=0.15 * (32 / width) ** 0.5,
        decoder_start_token_id=PIECES["startoftranscript"],
        begin_suppress_tokens=None,
        **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], PIECES["endoftext"]),
        **{f"{stack}_{key}": size for stack in ("encoder", "decoder") for key, size in sizes.items()},
    )
    config._attn_implementation = "eager"  # The only one that gives out its attention.
    model = WhisperForConditionalGeneration(config).eval()
    with torch.no_grad():
        for weight in model.parameters():
            if weight.ndim == 1:  # As initialized, a lost bias or gain would not show.
                weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)

    tokenizer = Tokenizer(
        models.BPE({x: n for n, x in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, [])
    )
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in SPECIAL])
    tokenizer.save(str(folder / "tokenizer.json"))
    generation = {
        "alignment_heads": ALIGNMENT_HEADS,
        "decoder_start_token_id": PIECES["startoftranscript"],
        "eos_token_id": PIECES["endoftext"],
        "prev_sot_token_id": PIECES["startofprev"],
        "no_timestamps_token_id": PIECES["notimestamps"],
        "lang_to_id": {f"<|{code}|>": PIECES[code] for code in ("en", "de")},
        "task_to_id": {"transcribe": PIECES["transcribe"]},
    }
    (folder / "generation_config.json").write_text(json.dumps(generation))
    return model


def encoding(state, frames, spectra=SPECTRA):
    heard = heard_frames(frames)
    return Encode(state, frames, spectra[2 * heard.start : 2 * heard.stop])


def decoding(state, text=TEXT):
    return Decode(state, [Branch(state.new_slots(len(text)), text, [Mask.OPENING] * len(text))])


def predict(network, *spans, spectra=SPECTRA):
    state = State(network)
    for span in spans:
        network.encode([encoding(state, span, spectra)])
    return state, network.decode([decoding(state)])[0]


def distance(one, other):
    """The mean share of probability that two sets of predictions give to different pieces."""
    return np.abs(one - other).sum(axis=1).mean() / 2
