"""Removing heads in a ranking's order: the curves, the slider and the export's card."""
