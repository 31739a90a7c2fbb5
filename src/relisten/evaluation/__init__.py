"""Splits, metrics, search and significance. It knows scorers by their protocol only."""
