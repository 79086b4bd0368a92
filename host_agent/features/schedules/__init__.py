"""The tool by which an agent proposes a scheduled job. The gateway keeps the jobs."""
