"""Verified plans: the host gives an agent one step at a time, and checks each."""
