"""Rendering, CycleGAN training and translation as jobs, and the generators that they make."""
