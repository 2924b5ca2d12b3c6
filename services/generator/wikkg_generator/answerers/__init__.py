"""Each proposes an answer from passages, with its citations."""
