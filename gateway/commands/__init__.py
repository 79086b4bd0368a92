"""The core's commands. A module's `@command`, `@on_press` and `@reply_to` need no listing."""
