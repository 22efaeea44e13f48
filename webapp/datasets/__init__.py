"""Labelled frames that a team trains and scores models on."""
