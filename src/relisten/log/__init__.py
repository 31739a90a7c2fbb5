"""The Log: cleaned events with dense ids, in partitions by user."""
