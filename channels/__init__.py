"""The `Channel` protocol, and one folder for each chat platform."""
