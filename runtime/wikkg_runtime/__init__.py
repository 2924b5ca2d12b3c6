"""What every service needs: serving, calling, settings, tracing, storage and model hosts."""
