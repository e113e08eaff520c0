"""Rankers: one document under many names, among the others for its query."""
