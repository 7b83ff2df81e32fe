"""The stages of a proof. Each module's `check(trial)` adds to the trial, or raises `Refused`."""
