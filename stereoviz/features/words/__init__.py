"""The words that a probe's top heads tie to each group."""
