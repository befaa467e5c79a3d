"""Runs the collectors on a schedule and publishes snapshots."""
