"""Runs a bundle's graphs on batches of sequences whose state stays in paged caches."""

from abreast_models.runtime.device import Device, DeviceName
from abreast_models.runtime.network import Call, Decode, Encode, Network, Prediction, State

__all__ = ["Call", "Decode", "Device", "DeviceName", "Encode", "Network", "Prediction", "State"]
