"""Abreast beside CTranslate2, in one run: `python -m benchmarks --help`."""
