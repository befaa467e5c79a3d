"""`make bench`: what the exporter costs, beside postgres_exporter and sql_exporter on one server."""
