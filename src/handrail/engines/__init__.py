"""Feed the core and run its effects, in this process or on Temporal."""
