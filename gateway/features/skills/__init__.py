"""The harness's own commands and skills, in chat."""
