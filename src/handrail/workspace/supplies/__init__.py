"""What a checkout needs beside its tree: copied and installed dependencies."""
