"""Runs a bundle's graphs on batches of sequences whose state stays in paged caches."""

from abreast_models.runtime.device import Device, DeviceName
from abreast_models.runtime.heads import Prediction
from abreast_models.runtime.network import Call, Choices, Decode, Encode, Guess, Network, State
from abreast_models.runtime.sentence_ends import SentenceEndFinder

__all__ = [
    "Call",
    "Choices",
    "Decode",
    "Device",
    "DeviceName",
    "Encode",
    "Guess",
    "Network",
    "Prediction",
    "SentenceEndFinder",
    "State",
]
