"""What review keeps on a session."""

from host_agent.store.sessions import Attribute

BRANCH = Attribute("branch", str, "")  # of its worktree; none in the project's own checkout
TARGET = Attribute("target", str, "")  # the branch that Merge goes into
FINISHED = Attribute("landed", bool, False)  # the work in its worktree is merged or discarded
# Its worktree holds files that another workstation sent.
GUEST = Attribute("guest_worktree", bool, False)
