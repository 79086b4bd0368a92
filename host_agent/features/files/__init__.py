"""Files between a chat and a project, in both directions."""
