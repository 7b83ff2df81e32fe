"""One handler per effect. Handlers report facts and decide nothing."""
