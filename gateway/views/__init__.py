"""Pure functions from the gateway's records to cards. A button's id here is its command."""
