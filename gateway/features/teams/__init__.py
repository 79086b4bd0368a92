"""Teams of agents: `/team`, and a team's cards."""
