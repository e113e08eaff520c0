"""Whether a model treats groups differently, and whom worst."""
