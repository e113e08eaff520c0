"""The two papers' claims, tested against the shipped runs."""
