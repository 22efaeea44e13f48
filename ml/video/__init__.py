"""Probing, decoding and encoding recordings."""
