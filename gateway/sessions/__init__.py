"""Sessions, their turns and requests, and the orders that wait for a workstation."""
