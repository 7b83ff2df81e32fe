"""The commands and their flags, by group. Nothing here imports a command's code."""
