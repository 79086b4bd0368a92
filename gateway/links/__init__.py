"""What the gateway does over a link to a workstation."""
