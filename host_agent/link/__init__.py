"""What the host serves over its link: the table of invokes, orders and queries."""
