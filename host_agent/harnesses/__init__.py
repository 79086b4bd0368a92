"""The programs that do the work. Each is a module with a `KIND`, named by an entry point."""
