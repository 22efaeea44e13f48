"""Augmentations. Each takes a scene and a random generator, and changes the scene in place."""
