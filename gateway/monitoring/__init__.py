"""Log lines, metrics and spans, made from `gateway.facts` and the store. None holds any content."""
