"""The `discover` command: what would be watched, as a config file, with the grants that it needs."""
