"""Chat models: a checkpoint here, or one behind an OpenAI-compatible address."""
