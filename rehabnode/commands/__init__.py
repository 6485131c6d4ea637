"""A module for each subcommand. Each imports its heavy parts when it runs, so `--help` is quick."""
