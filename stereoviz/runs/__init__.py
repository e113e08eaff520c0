"""Specs, results and their store. Nothing here imports torch."""
