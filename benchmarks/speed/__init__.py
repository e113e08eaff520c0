"""Every timing, each beside its peer in the same run."""
