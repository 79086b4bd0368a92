"""The operating system: processes, the sandbox and the file system."""
