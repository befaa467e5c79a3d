"""Prometheus exporter for PostgreSQL job queues and LISTEN/NOTIFY."""

__version__ = "0.1.0"
