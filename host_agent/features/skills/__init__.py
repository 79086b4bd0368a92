"""Lists a harness's own commands and skills."""
