"""Detecting a stereotype in one text, and finding the words that give it away."""
