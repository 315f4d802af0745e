"""Tiny seeded models, saved as `transformers` saves them."""

import io

import sentencepiece
import torch
from transformers import T5Config, T5ForConditionalGeneration

from tests.support.text import SENTENCES, TALK

PREFIX = "translate English to German:"


def tokenizer_bytes(size=90):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*SENTENCES, TALK, PREFIX]),
        model_writer=model,
        vocab_size=size,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        minloglevel=2,
    )
    return model.getvalue()


def save_t5(folder, seed=0, tokenizer_size=90, **settings):
    torch.manual_seed(seed)
    config = T5Config(
        vocab_size=96,
        d_model=32,
        d_ff=48,
        d_kv=8,
        num_heads=3,
        num_layers=2,
        num_decoder_layers=3,
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": PREFIX}},
        **settings,
    )
    model = T5ForConditionalGeneration(config).eval()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "layer_norm" in name or "relative_attention_bias" in name:
                weight += 0.5 * torch.randn_like(weight)  # As initialized, mixing these up would not show.
        if settings.get("tie_word_embeddings") is False:
            model.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(model.lm_head.weight))
    model.save_pretrained(folder)
    (folder / "spiece.model").write_bytes(tokenizer_bytes(tokenizer_size))
    return model
