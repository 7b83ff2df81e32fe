"""The log as spans and metrics, for OpenTelemetry and Prometheus."""
