"""One module for each kind of step, and the parts of an agent step."""
