"""The commands. Each imports its work when it runs, so that `wikkg --help` stays quick."""
