"""The pages of models and comparisons."""
