"""The `stereoviz` command."""
