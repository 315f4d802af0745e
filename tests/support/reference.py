"""Streaming T5 with no key-value cache: `transformers` recomputes everything at every step."""

from contextlib import contextmanager

import torch


class RecomputedT5:
    """Positions before a step's `start` keep each layer's input from the step that last computed them."""

    def __init__(self, model):
        self._model = model
        self._kept = {}
        self._memory = None

    @torch.no_grad()
    def encode(self, pieces, start):
        with self._keeping(self._model.encoder, start):
            self._memory = self._model.encoder(input_ids=torch.tensor([pieces]))

    @torch.no_grad()
    def decode(self, pieces, start):
        with self._keeping(self._model.decoder, start):
            output = self._model(
                encoder_outputs=self._memory, decoder_input_ids=torch.tensor([pieces]), use_cache=False
            )
        return output.logits[0, -1].numpy()

    @contextmanager
    def _keeping(self, stack, start):
        def restore(layer, inputs):
            hidden = inputs[0].clone()
            if start:
                hidden[:, :start] = self._kept[layer][:, :start]
            self._kept[layer] = hidden
            return (hidden, *inputs[1:])

        hooks = [layer.register_forward_pre_hook(restore) for layer in (*stack.block, stack.final_layer_norm)]
        try:
            yield
        finally:
            for hook in hooks:
                hook.remove()
