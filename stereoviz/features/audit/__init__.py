"""An audit: the other features' runs, chosen for one model."""
