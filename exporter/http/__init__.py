"""Serves snapshots. Nothing here touches the database."""
