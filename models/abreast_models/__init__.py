"""Checkpoints, bundles and the ONNX graphs that run them on cached state. Nothing here needs PyTorch."""

import os

from abreast_models.adapter import Adapter
from abreast_models.bundle import Bundle
from abreast_models.checkpoint import Checkpoint
from abreast_models.errors import DeviceError, ModelError
from abreast_models.families.t5.mirroring import mirror
from abreast_models.shipped import DEFAULT_MODEL
from abreast_models.sources import DEFAULT_BASE, export_model, load_bundle, load_checkpoint

# Some builds of ONNX Runtime report to their maker unless this is set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "DEFAULT_BASE",
    "DEFAULT_MODEL",
    "Adapter",
    "Bundle",
    "Checkpoint",
    "DeviceError",
    "ModelError",
    "export_model",
    "load_bundle",
    "load_checkpoint",
    "mirror",
]
