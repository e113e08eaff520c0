"""Which heads a stereotype probe relies on, and the checks of that ranking."""
