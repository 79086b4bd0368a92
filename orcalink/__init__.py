"""The command line, the settings file, and the wiring of the parts."""
