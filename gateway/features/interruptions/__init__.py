"""One card for all of a person's turns that a reboot or a stop has cut off together."""
