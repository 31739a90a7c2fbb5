"""Lengths of time. A moment is a whole number of microseconds, and a recency is in seconds."""

MINUTE_SECONDS, HOUR_SECONDS, DAY_SECONDS = 60, 3_600, 86_400

SECOND = 1_000_000
"""In microseconds, like `DAY`."""
DAY = DAY_SECONDS * SECOND
