"""Records what each turn changed, so that it can be shown and undone.

While a turn runs:

- `tool_calls` follows the agent, and `operations` says what each call may write to.
- `tracker` compares `snapshots` of the files before and after, to find the agent's edits.
- `recorder` opens and closes the turn's record, which `changesets` stores.

Afterwards, `diffs` shows a changeset, and `branches` finds where it has been committed. `trees`
reads, merges and applies edits for all of them. `upgrade` moves the first release's snapshots out
of the repository.
"""
