"""From a file to 28×28: `decode`, then `locate`, which chains the other steps."""
