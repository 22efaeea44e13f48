"""Synthetic training frames: rendered instruments, and a CycleGAN that makes them look real."""
