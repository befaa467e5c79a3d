"""Pure functions from recent snapshots to findings, shared by diagnose, the status page and the API."""
