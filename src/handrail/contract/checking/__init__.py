"""What can be known of a workflow before it runs: faults, and its most calls."""
