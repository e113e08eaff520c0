"""Benchmarks as tasks, scoring a model on them, and the scores that runs store."""
