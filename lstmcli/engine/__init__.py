"""The forward pass: `cell` to be read and traced, `batch` and `single` to be fast."""
