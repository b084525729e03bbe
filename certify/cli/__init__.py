"""The `certify` command: one module for each subcommand."""
