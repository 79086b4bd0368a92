"""Chat commands. A module's `@command`, `@reply_to` and `@on_event` are found by themselves."""
