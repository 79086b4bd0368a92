"""Providers' usage limits: the card of the prompts that wait for one, and what is left of each."""
