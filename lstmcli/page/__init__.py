"""A decoded, upright page, the ink on it, and the cutting of what a model is shown."""
