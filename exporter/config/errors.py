class ConfigError(Exception):
    """One message for the user: where, what, and the fix. Never holds a value, which could be a secret."""
