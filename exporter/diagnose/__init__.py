"""The diagnose command: watches a server for a few seconds, and prints what the checks find."""
