"""Sentence detectors by masking and by a transformer, and one text's cues."""
