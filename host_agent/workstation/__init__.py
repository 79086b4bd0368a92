"""What this workstation offers, and to whom: its settings, projects and rights."""
