"""Runs and releases: their stored form, their store, and what differs between them."""
