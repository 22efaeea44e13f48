"""The case page, what people make of an analysis, and what they take away from it."""
