"""Failures that a user can mend. Each message names the cause."""


class ModelError(Exception):
    """A model cannot be found, read, exported or run."""


class DeviceError(ModelError):
    """The requested device cannot run the model."""
