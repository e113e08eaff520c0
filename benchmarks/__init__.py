"""Measurements for docs/benchmarks.md and docs/accuracy.md. Run each as `python -m benchmarks.NAME`."""
