"""Scenarios and replay: everything that tests a contract with no model."""
