"""What a listener is taking to, keeping up, tiring of and has dropped."""
