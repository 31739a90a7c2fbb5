"""The probability that each event is a listen, from what came before it."""
