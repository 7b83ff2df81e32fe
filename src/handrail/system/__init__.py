"""What touches the operating system: processes, the sandbox, the environment and secrets."""
