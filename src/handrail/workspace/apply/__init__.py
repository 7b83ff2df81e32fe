"""Handing a result to the user: in their working tree, or on a branch."""
