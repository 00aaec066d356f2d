"""The `prinax` command: arguments and printing only."""
