"""Finding a table's grid by its ruled lines, or by the gaps in its writing."""
