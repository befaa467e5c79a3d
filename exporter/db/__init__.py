"""Read-only access to PostgreSQL, with deadlines and a connection cap."""
