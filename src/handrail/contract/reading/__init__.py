"""Reading a user's YAML and inputs, with the line of every value."""
