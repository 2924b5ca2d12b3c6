"""Checks a proposal against its evidence, and gives it a calibrated confidence."""
