"""The linker: mentions, senses, and scored and filtered expansions."""
