"""Statistics on votes, calls and outcomes. Each module is imported by its own name."""
