"""The loads of `fleet`, `history` and `soak`: many workstations, a long past, busy people."""
