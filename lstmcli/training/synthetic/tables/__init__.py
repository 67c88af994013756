"""Generated pages of tables, with the maps that the layout network should give for them."""
