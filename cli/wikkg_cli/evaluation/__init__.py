"""`wikkg eval`: runs a data set through the gateway, and measures the replies."""
