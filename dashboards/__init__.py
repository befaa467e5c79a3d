"""The source of pg-queue-exporter.json. Run `python -m dashboards` to write it."""
