"""Writes a new suite."""
