"""Trains DELFT on questions and their answers."""
