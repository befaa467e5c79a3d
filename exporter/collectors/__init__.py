"""One file per reading: its SQL, its metrics, and a pure step from typed rows to samples."""
