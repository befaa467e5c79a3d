"""What is wrong now, who causes it and what to do, from a few seconds of the collectors' readings."""
