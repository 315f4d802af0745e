"""Writes checkpoints as a bundle of ONNX graphs, straight from their weights."""

from abreast_models.export.writer import export_bundle

__all__ = ["export_bundle"]
