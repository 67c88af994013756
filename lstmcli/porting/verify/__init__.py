"""Finding where a port goes wrong."""
