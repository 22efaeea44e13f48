"""Augmentation, losses, metrics, recipes and the loop."""
