"""HTTP and JSON for the gateway, derived from the proto."""
