"""Rebuilds the model that ships with Trocar: `python -m default_model DATA START`."""
