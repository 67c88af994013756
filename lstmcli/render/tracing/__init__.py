"""The views of `trace`."""
