"""The host agent: runs harnesses on a workstation, and has the last word on them."""
