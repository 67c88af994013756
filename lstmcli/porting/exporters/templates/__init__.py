"""The text of the exported C, with `$name` placeholders."""
