"""The trial of a long feed that breaks."""
