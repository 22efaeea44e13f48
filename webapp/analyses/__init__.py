"""Joins cases with models and reviews: the API and pages that upload, analyse, list and show cases."""
