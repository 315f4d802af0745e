"""Abreast beside CTranslate2, in one run: `python -m benchmarks --help`."""

import abreast_models  # noqa: F401  (it must come before ONNX Runtime, to turn its telemetry off)
