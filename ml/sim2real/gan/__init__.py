"""The CycleGAN between renders and real frames. `recipe`, `plan`, `bundle` and `fidelity` need no torch."""
