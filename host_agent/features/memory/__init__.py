"""What outlasts a session: Markdown notes for each project, or a PowerContext server."""
