"""Jobs by queue and state, at a cost that does not grow with the backlog."""
