"""Recordings and their analyses."""
