"""Brings scenarios into a suite: imported, collected, generated or rewritten."""
