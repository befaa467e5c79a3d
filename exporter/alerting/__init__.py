"""The thresholds, and the alert rules and the dashboard that are rendered from them."""
