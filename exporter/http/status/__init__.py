"""The verdict on each target, which the status page and the API both show."""
