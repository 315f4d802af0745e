"""Trains forward, backward and agreement models, from text files to a bundle."""
