"""Brings what each chat shows up to what is desired, inside the platform's limits."""
