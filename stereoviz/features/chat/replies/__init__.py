"""Swapped prompts: a chat model's replies when only the group changes."""
