"""Turns files into documents, for the gateway and the command line alike."""
