"""What a gateway and a host say to each other over a link. Models only."""
