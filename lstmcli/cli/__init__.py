"""One file per command. The only package that prints or exits."""
