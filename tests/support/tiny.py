"""Tiny seeded models, saved as `transformers` saves them."""

import io
import json

import sentencepiece
import torch
from transformers import MarianConfig, MarianMTModel, T5ForConditionalGeneration

from tests.support.text import GERMAN, SENTENCES, TALK

PREFIX = "translate English to German:"


def tokenizer_bytes(size=90, lines=(*SENTENCES, TALK, PREFIX), **settings):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=size,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        minloglevel=2,
        **settings,
    )
    return model.getvalue()


def save_t5(folder, seed=0, tokenizer_size=90, kind=T5ForConditionalGeneration, **settings):
    torch.manual_seed(seed)
    config = kind.config_class(
        vocab_size=96,
        d_ff=48,
        d_kv=8,
        num_heads=3,
        num_decoder_layers=3,
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": PREFIX}},
        **{"d_model": 32, "num_layers": 2} | settings,
    )
    model = kind(config).eval()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "layer_norm" in name or "relative_attention_bias" in name:
                weight += 0.5 * torch.randn_like(weight)  # As initialized, mixing these up would not show.
        if settings.get("tie_word_embeddings") is False:
            model.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(model.lm_head.weight))
    model.save_pretrained(folder)
    (folder / "spiece.model").write_bytes(tokenizer_bytes(tokenizer_size))
    return model


def save_marian(folder, languages=(), **settings):
    """As in OPUS-MT: two SentencePiece models, and one table that numbers both in its own order."""
    folder.mkdir()
    spellings = set()
    for name, model in (("source.spm", tokenizer_bytes()), ("target.spm", tokenizer_bytes(45, GERMAN))):
        (folder / name).write_bytes(model)
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        spellings.update(processor.id_to_piece(list(range(3, processor.vocab_size()))))
    table = ["</s>", "<unk>", *sorted(spellings - {"?"}), *(f">>{each}<<" for each in languages), "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({piece: index for index, piece in enumerate(table)}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"source_lang": "en", "target_lang": "nl"}))

    torch.manual_seed(0)
    shape = {
        f"{stack}_{key}": value
        for stack in ("encoder", "decoder")
        for key, value in {"layers": 2, "attention_heads": 4, "ffn_dim": 48}.items()
    }
    config = MarianConfig(
        vocab_size=len(table),
        d_model=32,
        init_std=0.15,
        eos_token_id=0,
        forced_eos_token_id=None,
        pad_token_id=len(table) - 1,
        decoder_start_token_id=len(table) - 1,
        **shape | {"activation_function": "swish", "scale_embedding": True} | settings,
    )
    model = MarianMTModel(config).eval()
    with torch.no_grad():
        for name, weight in model.state_dict().items():
            if "bias" in name or "layer_norm" in name:
                weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    return model
