"""Findings, tables and charts as values, and the style that they share."""
