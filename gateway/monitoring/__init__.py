"""Log lines, metrics and spans, made from the store and its facts. None holds any content."""
