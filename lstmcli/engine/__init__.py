"""The forward pass, twice: `cell` to be read and traced, `batch` to be fast."""
