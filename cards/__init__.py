"""Platform-neutral cards: their shape, Markdown, pagination and wording. No I/O."""
