"""Reading a change: which files are tests, and what its text raises."""
