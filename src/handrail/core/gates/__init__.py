"""What a candidate must pass."""
