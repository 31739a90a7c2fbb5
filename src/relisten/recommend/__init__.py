"""The Recommender: its state, its ranker, its explanations and its file."""
