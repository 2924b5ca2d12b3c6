"""From candidates to a ranking: fusion, and the stages after it."""
