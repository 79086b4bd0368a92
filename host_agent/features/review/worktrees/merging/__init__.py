"""Merge and Pull request. Both start with `submission`, which commits the agent's work.

Then `merge` works out the merge and has `fast_forward` apply it, or `pull_request` pushes.
"""
