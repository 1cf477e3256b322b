"""Self-contained HTML pages: `kernel` for `analyze` and `run`, and `compare`."""
