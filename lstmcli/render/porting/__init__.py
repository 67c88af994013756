"""The views of `import`, `export`, `verify`, `run` and `info`."""
