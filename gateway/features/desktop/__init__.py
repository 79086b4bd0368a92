"""The gateway's half of the remote desktop: links, the viewer, and the traffic between."""
