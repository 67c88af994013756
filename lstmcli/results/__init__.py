"""The plain values that reading gives, by the command that gives them."""
