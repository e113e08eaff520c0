"""A model's scores on a benchmark, in full or with heads removed."""
