"""Finding the tables of a page, and their rows and columns, with the layout network."""
