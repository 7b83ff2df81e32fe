"""Reading each test's result from a runner, and what the results prove."""
