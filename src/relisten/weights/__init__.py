"""Confidence weights for user-item pairs."""
