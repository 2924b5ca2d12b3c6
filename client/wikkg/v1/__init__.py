"""Messages and stubs generated from proto/wikkg/v1 by `make proto`."""
