# One shard: the servers that this exporter process polls. See docs/fleets.md.
targets:
  billing:
    dsn_file: billing.dsn
  orders:
    dsn_file: orders.dsn
    databases: all
