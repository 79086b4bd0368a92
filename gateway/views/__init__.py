"""Pure functions from the gateway's records to cards."""
