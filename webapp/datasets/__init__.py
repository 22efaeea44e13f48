"""Datasets: the labelled frames that a team trains and evaluates models on."""
