"""Runs that prompt a chat model: swapped prompts, writing a data set, and the sentiment test."""
