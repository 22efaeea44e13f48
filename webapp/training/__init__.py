"""The pages of training, rendering and CycleGAN runs."""
