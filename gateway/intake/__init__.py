"""Takes in what channels hand over, and decides what it means."""
