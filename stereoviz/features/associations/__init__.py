"""The words that a model itself ties to each group."""
