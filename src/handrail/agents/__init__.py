"""One package for each provider, each giving the same normalised result. See `registry`."""
