"""The tools with which a lead and its workers run their team."""
