"""Shows the owner what a project would run or permit."""
