"""Camera motion, flow, descriptors and episodes."""
