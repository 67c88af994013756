"""Other frameworks' files as models."""
