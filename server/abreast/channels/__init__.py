"""Channels: speakers publish in a sitting, and any number of viewers follow it."""
