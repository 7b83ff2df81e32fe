"""The evals, as pure functions of an answer, a tool log and a diff."""
