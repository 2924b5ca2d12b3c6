"""Takes in documents and files."""
