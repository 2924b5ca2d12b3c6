"""Starts a mesh, or finds one."""
