"""How every service listens, calls and fails."""
