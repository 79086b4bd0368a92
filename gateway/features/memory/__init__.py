"""Notes that outlast a session: `/memory`."""
