"""From the writing of a table's cells to their readings."""
