"""The gateway: the order of calls, degradation, limits and HTTP."""
