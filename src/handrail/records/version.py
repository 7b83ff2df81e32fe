"""Handrail's version. It stands here since reading the package's metadata is slow."""

VERSION = "0.2.0"
