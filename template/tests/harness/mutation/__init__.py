"""`pytest --mutate`."""
