"""Chat commands. Each module's `@command` and `@reply_to` declarations are found by themselves."""
