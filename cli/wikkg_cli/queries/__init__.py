"""Asks, and shows the replies."""
