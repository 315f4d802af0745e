"""Turns off the shortcuts that must change no output."""

from dataclasses import replace

from abreast.decoding.local.predictors import BackwardPredictor, OnDemandPredictor
from abreast_models.runtime import Network


def fuse_at_every_step(monkeypatch):
    for kind in (BackwardPredictor, OnDemandPredictor):
        monkeypatch.setattr(kind, "can_skip", False)


def read_afresh(monkeypatch, translator):
    """With less of a window, a cached partner's states depend on when it was asked."""
    if (partner := translator.engine.models[0].partner).window is not None:
        monkeypatch.setattr(partner, "window", 1000)


def ignore_guesses(monkeypatch):
    decode = Network.decode
    monkeypatch.setattr(
        Network,
        "decode",
        lambda network, calls: decode(network, [replace(call, guesses=()) for call in calls]),
    )
