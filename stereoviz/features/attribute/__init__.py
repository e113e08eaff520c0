"""The heads behind a model's own preference on a task."""
