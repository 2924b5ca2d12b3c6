"""The ways to score a passage against a query. `registry` lists them."""
