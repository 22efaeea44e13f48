"""Networks, model bundles and inference engines."""
