"""Benchmark scoring under head masks, rankings, curves and their checks."""
