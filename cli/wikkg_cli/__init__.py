"""The `wikkg` command, and the launcher that runs services in a process."""
