"""Holds turns through a provider's usage limits and outages, and goes on with them afterwards."""
