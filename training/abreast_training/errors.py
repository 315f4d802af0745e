"""Failures that a user can mend."""


class TrainingError(Exception):
    """A run cannot start or go on. The message names the cause, and its file and line if it has them."""
