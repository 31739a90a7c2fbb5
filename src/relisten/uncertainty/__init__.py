"""Beta posteriors of the listen probability, by play count and recency."""
