"""A team's models: their versions, training, evaluation and promotion."""
