"""Audit language models for stereotypes."""
