"""The pages of training runs, models and comparisons."""
