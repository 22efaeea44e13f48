"""Instrument instances, tracks and motion figures."""
