"""Logs, metrics and spans, as `[monitoring]` asks for them."""
