"""Turns files into documents. The command line reads corpora and questions with it too."""
