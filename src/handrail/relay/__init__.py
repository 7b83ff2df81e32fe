"""What the log teaches about agents and repairs. It only reorders a contract's own options.

history   recent attempts, read from the log
policy    from attempts to an order; no I/O and no randomness
advice    the answer to the core's `Choose`, and the warnings before a run
"""
