"""Fixes for a bias, and the scorecard that judges them."""
