"""One module for each command, with its `flags` and its `main`. `cli/parser.py` lists them."""
