"""Which tables are queues, and the SQL that describes their jobs."""
